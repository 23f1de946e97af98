import { z } from "zod";
import { type Config, ROLES } from "../run/config-schema.ts";
import { COMMON_FLAGS, type Values } from "./flags.ts";

const USD = "give an amount of US dollars above zero, like 25";
const ROLE_MODEL = `write ROLE=MODEL, like reviewer=opus. Roles are ${ROLES.join(", ")}`;

/** The limits that a resume may set anew. */
export const LIMIT_FLAGS = {
  budget: z
    .string()
    .regex(/^\$?\d*\.?\d+$/, USD)
    .transform((text) => Number(text.replace("$", "")))
    .pipe(z.number().positive(USD))
    .optional()
    .meta({ value: "USD", description: "start no agent turn past this spend (default 100; none on a subscription)" }),
  until: z
    .string()
    .regex(/^([01]?\d|2[0-3]):[0-5]\d$/, "give a local time like 06:30")
    .optional()
    .meta({ value: "HH:MM", description: "start no agent turn past this local time" }),
};

/** The flags that every workflow has. */
export const RUN_FLAGS = {
  ...LIMIT_FLAGS,
  model: z
    .array(
      z
        .string()
        .transform((text) => text.split(/=(.*)/s, 2).map((part) => part.trim()))
        .pipe(
          z.tuple(
            [z.string().toLowerCase().pipe(z.enum(ROLES, ROLE_MODEL)), z.string(ROLE_MODEL).min(1, ROLE_MODEL)],
            ROLE_MODEL,
          ),
        ),
    )
    .default([])
    .meta({ value: "ROLE=MODEL", description: "haiku, sonnet, opus or a model id for a role (repeatable)" }),
  ...COMMON_FLAGS,
};

export type RunValues = Values<typeof RUN_FLAGS>;

export function withModels(config: Config, models: RunValues["model"]): Config {
  const roles = { ...config.roles };
  for (const [role, model] of models) roles[role] = { ...roles[role], model };
  return { ...config, roles };
}

/** The next time at which the local clock shows HH:MM. */
export function nextTime(clock: string): number {
  const [hours = 0, minutes = 0] = clock.split(":").map(Number);
  const time = new Date();
  time.setHours(hours, minutes, 0, 0);
  if (time.getTime() <= Date.now()) {
    time.setDate(time.getDate() + 1);
    time.setHours(hours, minutes, 0, 0);
  }
  return time.getTime();
}
