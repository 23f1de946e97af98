import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path";
import type { Env } from "../process/environment.ts";
import { isFile, isInside } from "../process/files.ts";
import { listed } from "../text.ts";
import { linkTargets, namesIn } from "./sandbox/machine.ts";

export interface Exposure {
  /** The user's checkout. */
  root: string;
  env: Env;
  /** The variables that the config passes on. */
  passed: string[];
  copy: string[];
  /** The checks' command lines. */
  commands: string[];
  /** Those of `provision` and `setup`. */
  hooks?: string[];
}

const OWN_INSTALL = "Install into the slot with `hooks.setup`";

/**
 * The ways in which a check would load the user's checkout in place of its slot, each as a warning with its cure.
 * They are named and not taken out, because the agent's command and the test runner may be found the same way.
 */
export function checkoutLeaks({ env, passed, copy, commands, hooks = [], ...given }: Exposure): string[] {
  const root = realpathSync(given.root);
  const path = foldersIn(env.PATH);
  const named = pathsNamedIn(commands, env);
  const programFolders = [...path, ...named.flatMap((program) => foldersIn(dirname(program)))];
  const prefixes = new Set([...programFolders.map(dirname), ...foldersIn(join(env.HOME ?? "", ".local"))]);
  const leadsBack = (folder: string): boolean => hasEditableInstall(root, folder) || linksToSource(root, folder);
  const leaks: [cause: string, cure: string][] = [];

  for (const prefix of prefixes) {
    if (!hasEditableInstall(root, prefix)) continue;
    leaks.push([`the Python in ${prefix} imports from it`, `${OWN_INSTALL}, and call that Python in \`checks\``]);
  }
  for (const folder of path) {
    const programs = programsOfCheckout(root, folder, commands);
    if (programs.length === 0) continue;
    const cure = "Name such programs in `checks` by a relative path, and take that folder off the PATH";
    leaks.push([`${folder} on the PATH provides its ${listed(programs, 3)}`, cure]);
  }
  for (const name of passed.filter((one) => one !== "PATH")) {
    const folder = foldersIn(env[name]).find((one) => isInside(root, one));
    if (folder) leaks.push([`${name} names ${folder}`, "Set it to a relative path, or take it out of `env`"]);
  }
  for (const name of copy) {
    if (!foldersIn(resolve(root, name)).some(leadsBack)) continue;
    leaks.push([`${name} in workspace.copy refers to it`, `${OWN_INSTALL}, in place of the copy`]);
  }
  for (const folder of new Set(named.flatMap((one) => foldersIn(one)))) {
    if (isSource(root, folder)) leaks.push([`a check names ${folder}`, "Name it by a relative path"]);
  }
  for (const folder of new Set(pathsNamedIn(hooks, env).flatMap((one) => foldersIn(one)))) {
    if (!isInside(root, folder) || folder === root || !leadsBack(folder)) continue;
    leaks.push([`a hook names ${folder}, which refers to it`, "Install into the slot, in place of a link or a copy"]);
  }
  return leaks.map(([cause, cure]) => `Checks may test your checkout and not the story's work: ${cause}. ${cure}.`);
}

/** The absolute paths in command lines, and those in the home folder. */
function pathsNamedIn(lines: string[], { HOME = "" }: Env): string[] {
  const words = lines.flatMap((line) => line.match(/"[^"]*"|'[^']*'|[^\s;&|()'"=:<>]+/g) ?? []);
  return words
    .map((word) => word.replace(/^["']|["']$/g, "").replace(/^(~|\$HOME|\$\{HOME\})(?=\/)/, HOME))
    .filter(isAbsolute);
}

/** The folders of a search path, by their real names. A relative entry follows the command into the slot. */
function foldersIn(list = ""): string[] {
  const folders = list.split(delimiter).filter((path) => isAbsolute(path) && existsSync(path));
  return [...new Set(folders.filter((path) => statSync(path).isDirectory()).map((path) => realpathSync(path)))];
}

/** The project's own code, as opposed to a dependency that is installed in the checkout. */
function isSource(root: string, path: string): boolean {
  return isInside(root, path) && !/(^|\/)(node_modules|site-packages|vendor)(\/|$)/.test(relative(root, path));
}

/** pip, uv and Poetry record an editable install as a path in one of a few small files. */
function hasEditableInstall(root: string, prefix: string): boolean {
  const pythons = namesIn(join(prefix, "lib")).filter((name) => /^(python|pypy)/.test(name));
  return pythons
    .map((python) => join(prefix, "lib", python, "site-packages"))
    .flatMap((site) => namesIn(site).map((name) => join(site, name)))
    .filter((file) => /\.(pth|egg-link)$|\/_+editable_[^/]*\.py$/.test(file) && isFile(file))
    .flatMap(pathsIn)
    .some((path) => isSource(root, existsSync(path) ? realpathSync(path) : path));
}

/** The paths that stand on a line of their own, or in quotes. */
function pathsIn(file: string): string[] {
  const texts = readFileSync(file, "utf8").split(/['"\r\n]/);
  return texts.filter((text) => /^(\.\.)?\//.test(text)).map((text) => resolve(dirname(file), text));
}

/** Links to the project's code, and programs in the checkout that a check calls by their bare name. */
function programsOfCheckout(root: string, folder: string, commands: string[]): string[] {
  const linked = linkTargets(folder).filter((target) => isSource(root, target) && dirname(target) !== folder);
  // `hasEditableInstall` tells whether the programs of a venv load the checkout.
  if (existsSync(join(folder, "../pyvenv.cfg"))) return [];
  const words = new Set(commands.flatMap((line) => line.split(/[\s;&|()'"]+/)));
  const isOwn = isSource(root, folder);
  const held = isInside(root, folder) ? namesIn(folder).filter((name) => isOwn || words.has(name)) : [];
  return [...new Set([...linked.map((target) => basename(target)), ...held])];
}

/** A package manager links a workspace's own packages into the dependency folder, at its top or under a scope. */
function linksToSource(root: string, folder: string): boolean {
  const targets = [folder, ...namesIn(folder).map((name) => join(folder, name))].flatMap(linkTargets);
  return targets.some((target) => isSource(root, target) && !isInside(folder, target));
}
