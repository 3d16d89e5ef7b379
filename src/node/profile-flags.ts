export interface ProfileFlags {
  /** Null where `--profile` does not say. */
  enabled: boolean | null;
  profileDir: string | null;
  /** The arguments that are the script's. */
  rest: string[];
}

/** The value of `--name VALUE` or `--name=VALUE` at `at`, and how many arguments it takes up. */
function flagAt(
  args: readonly string[],
  at: number,
  name: string,
): { value: string | undefined; length: number } | null {
  const arg = args[at] ?? '';
  if (arg.startsWith(`${name}=`)) return { value: arg.slice(name.length + 1), length: 1 };
  if (arg !== name) return null;
  const value = args[at + 1];
  return value === undefined || value.startsWith('--') ? { value: undefined, length: 1 } : { value, length: 2 };
}

/** Takes our flags out of a script's arguments, since its own parser would reject them. The last of each wins. */
export function takeProfileFlags(args: readonly string[]): ProfileFlags {
  const flags: ProfileFlags = { enabled: null, profileDir: null, rest: [] };
  for (let at = 0; at < args.length; ) {
    const profile = flagAt(args, at, '--profile');
    const dir = flagAt(args, at, '--profile-dir');
    if (profile?.value === '0' || profile?.value === '1') {
      flags.enabled = profile.value === '1';
      at += profile.length;
    } else if (dir) {
      flags.profileDir = dir.value || null;
      at += dir.length;
    } else {
      flags.rest.push(args[at++] ?? '');
    }
  }
  return flags;
}

/** The folder that a script was told to write to, where its report then goes too. */
export function scriptOutputDir(args: readonly string[]): string | null {
  let dir: string | null = null;
  for (let at = 0; at < args.length; at++) {
    dir = (flagAt(args, at, '--output_dir') ?? flagAt(args, at, '--output-dir'))?.value || dir;
  }
  return dir;
}
