// Prints the kernel's figure for the process's highest resident memory, as the last line of its output.
const print = () => console.log(JSON.stringify({ peakRssBytes: process.resourceUsage().maxRSS * 1024 }));
// Listening this late puts it after the profiler, whose work at exit counts too.
process.once('beforeExit', () => process.on('exit', print));
