import { renderCheck } from '../../reporters/checkup.js';
import { renderJson } from '../../reporters/text/json.js';
import type { Check } from '../core/checkup.js';
import { InputError } from '../core/input-error.js';
import { runChecks } from '../node/doctor/checks.js';
import { defineCommand } from './command.js';
import { outputOptions, writeOutput } from './output.js';

export default defineCommand({
  usage: ['doctor [OPTIONS]'],
  options: { format: outputOptions('text', 'json').format },
  run({ format }, { words: [operand] }) {
    if (operand !== undefined) throw new InputError(`doctor checks the working folder, and takes no ${operand}`);
    const checks: Check[] = [];
    for (const check of runChecks()) {
      checks.push(check);
      if (format === 'text') writeOutput(renderCheck(check), undefined);
    }
    if (format === 'json') writeOutput(renderJson({ checks }), undefined);
    return Number(checks.some(({ status }) => status === 'broken'));
  },
});
