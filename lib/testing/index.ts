export { bash, say, write } from "../agents/scripted/play.ts";
export { answers, approves, type Call, commits, fails, rejects, type Script } from "./agents.ts";
export type { Result } from "./launch.ts";
export { type Project, type ProjectOptions, project } from "./project.ts";
