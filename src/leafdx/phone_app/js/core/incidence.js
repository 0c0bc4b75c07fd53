// Incidence and severity, with the definitions of `leafdx summarise`.

/** @param {string} name */
export const normalizeName = (name) => name.normalize("NFC").trim().replace(/\s+/g, " ");

/**
 * Returns a key that is equal for spellings of one name, such as "North" and "north ".
 * @param {string} name
 */
export const getNameKey = (name) => normalizeName(name).normalize("NFKC").toLowerCase();

/**
 * Returns the user's correction, or else the model's diagnosis. Any status but "ok" is no answer.
 * @param {PhotoRecord} record
 */
export const getAnswer = ({ correction, result }) =>
  correction ?? (result?.status === "ok" ? result.bestMatch : null);

/**
 * Groups `items` by name, and returns each group with its first spelling.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} getName
 * @returns {[string, T[]][]}
 */
export function groupByName(items, getName) {
  /** @type {Map<string, [string, T[]]>} */
  const groups = new Map();
  for (const item of items) {
    const key = getNameKey(getName(item));
    if (!groups.has(key)) groups.set(key, [getName(item), []]);
    groups.get(key)?.[1].push(item);
  }
  return [...groups.values()];
}

/** @param {number[]} values */
const computeMean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/**
 * Summarises at least one record. An incidence is a fraction of the answered photos, or null without any.
 * `low` and `high` are the incidences if none or all of the unanswered photos are diseased.
 * @param {PhotoRecord[]} records
 */
export function summariseRecords(records) {
  const answers = records.map(getAnswer).filter((answer) => answer !== null);
  const cases = answers.filter((answer) => !answer.isHealthy);
  const unansweredCount = records.length - answers.length;
  const areas = records.flatMap(({ result }) => result?.affectedPercent ?? []);
  const diseaseNames = cases.flatMap((answer) => answer.classes);
  const traits = records.flatMap(({ result }) =>
    result?.status === "unknown" ? [] : (result?.traits ?? []),
  );
  return {
    photoCount: records.length,
    diseasedCount: cases.length,
    healthyCount: answers.length - cases.length,
    unansweredCount,
    incidence: answers.length ? cases.length / answers.length : null,
    low: cases.length / records.length,
    high: (cases.length + unansweredCount) / records.length,
    severity: areas.length ? computeMean(areas) / 100 : null,
    traitMeans: groupByName(traits, ({ name }) => name).map(([name, group]) => ({
      name,
      mean: computeMean(group.map(({ value }) => value)),
    })),
    diseases: groupByName(diseaseNames, (name) => name)
      .map(([name, { length }]) => ({ name, count: length, incidence: length / answers.length }))
      .sort((left, right) => right.count - left.count),
  };
}
