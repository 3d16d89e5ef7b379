import { once } from 'node:events';
import { InputError } from '../core/input-error.js';
import { say } from '../node/say.js';
import { Watch } from '../node/watch/watch.js';
import { checkFolder, latestRunIn } from '../node/watch/watched-folder.js';
import { defineCommand } from './command.js';
import { listeningOf, listeningOptions } from './listening.js';

const DEFAULT_PORT = 7466;

export default defineCommand({
  usage: ['watch [OPTIONS] FOLDER'],
  options: listeningOptions(String(DEFAULT_PORT)),
  async run(options, { words: [folder, ...extra] }) {
    if (folder === undefined || extra.length > 0) throw new InputError("watch takes one FOLDER: a run's output folder");
    const listening = listeningOf(options, DEFAULT_PORT);
    checkFolder(folder);
    const watch = new Watch(folder, () => latestRunIn(folder), listening);
    process.stdout.write(`${await watch.start()}\n`);
    if (!latestRunIn(folder)) say(`${folder} holds no capture yet. Waiting for a program's first tensor.`);
    await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
    watch.close();
    return 0;
  },
});
