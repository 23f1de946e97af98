export const MASK = "[secret]";

const SECRET_NAME = /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD)?|PAT|CREDENTIALS?|WEBHOOK)(_|$)|PGPASSWORD/i;

/** Masking a shorter value would garble ordinary words and hide little. */
const SHORTEST = 8;

export type Mask = (text: string) => string;

/** Hides the values of variables that are named like secrets, and the passwords in URLs. */
export function maskFor(...sources: Record<string, string | undefined>[]): Mask {
  const values = sources.flatMap(Object.entries).flatMap(([name, value = ""]: [string, string | undefined]) => {
    const named = SECRET_NAME.test(name) && !/^GIT_CONFIG_|_(FILE|PATH|DIR)$/.test(name);
    return [named ? value : "", URL.parse(value)?.password ?? ""];
  });
  const spellings = values
    .filter((value) => value.length >= SHORTEST)
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())]);
  const secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
}

export function maskedJson(value: unknown, mask: Mask): string {
  return JSON.stringify(value, (_, part: unknown) => (typeof part === "string" ? mask(part) : part));
}
