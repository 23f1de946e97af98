export const WIDTH = 80;

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** Breaks at spaces only, so that a path or a branch name can still be copied in one piece. */
export function wrapped(text: string, indent = ""): string {
  return indented(Bun.wrapAnsi(text, WIDTH - indent.length), indent);
}

export function indented(text: string, indent: string): string {
  return text
    .split("\n")
    .map((line) => (indent + line).trimEnd())
    .join("\n");
}
