import { loadConfig } from "../run/config.ts";
import type { Config } from "../run/config-schema.ts";
import { Journal } from "../run/journal.ts";
import { openTracker } from "../trackers/open.ts";
import type { Tracker } from "../trackers/tracker.ts";
import { locateRepository } from "../workspace/location.ts";
import { openRepository, type Repository } from "../workspace/repository.ts";
import { maskFor } from "../workspace/secrets.ts";

/** A repository with its configuration, journal and tracker: what runs and commands start from. */
export interface Project extends Disposable {
  repo: Repository;
  config: Config;
  journal: Journal;
  tracker: Tracker;
}

export async function openProject(dir = ".", ownTracker?: Tracker): Promise<Project> {
  const location = await locateRepository(dir);
  const config = await loadConfig(location.root);
  using opened = new DisposableStack();
  const journal = opened.use(new Journal(location.root, maskFor(process.env)));
  const repo = opened.use(await openRepository(location));
  const tracker = ownTracker ?? (await openTracker(config, { root: location.root, journal, remoteUrl: undefined }));
  const resources = opened.move();
  return { repo, config, journal, tracker, [Symbol.dispose]: () => resources.dispose() };
}
