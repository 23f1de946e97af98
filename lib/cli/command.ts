import { COMMON_FLAGS, type Flags, helpFor, readFlags, type Typed, type Values, valuesOf } from "./flags.ts";

/** Takes the arguments after the command's name, and returns the exit code. */
export type Command = (argv: string[], name: string, description: string) => Promise<number>;

/** A command with these flags, and `--repo`, `--json` and `--help`. */
export function command<F extends Flags>(
  own: F,
  action: (values: Values<F> & Values<typeof COMMON_FLAGS>, typed: Typed) => Promise<number | undefined>,
): Command {
  return async (argv, name, description) => {
    const flags = { ...own, ...COMMON_FLAGS };
    const typed = readFlags(argv, flags);
    if (!typed.help) return (await action({ ...valuesOf(typed, own), ...valuesOf(typed, COMMON_FLAGS) }, typed)) ?? 0;
    console.log(helpFor(`adscaile ${name}`, description, flags));
    return 0;
  };
}
