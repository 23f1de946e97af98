import { command } from "../command.ts";
import { demo } from "../demo/index.ts";
import { flag } from "../flags.ts";

export default command({ live: flag.toggle("use the real model and your ANTHROPIC_API_KEY") }, demo);
