// Prints what the package reads from each of the chart lists in its arguments.
import { readChartList } from 'helm-teardown/lib/chartlist/file.js';

function read(path: string): object {
  const warnings: string[] = [];
  try {
    return { entries: readChartList(path, (warning) => warnings.push(warning)), warnings };
  } catch (error) {
    return { error: (error as Error).message };
  }
}

console.log(JSON.stringify(process.argv.slice(2).map(read)));
