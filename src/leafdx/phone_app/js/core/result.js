// From the graph's outputs to a result. The graph decides the status; this only lists classes and issues,
// as `ClassificationTask` does.

/** @param {Candidate} candidate */
const getName = ({ name }) => name;

/** @param {Label} label */
export const formatLabel = (label) => label.classes.join("+");

/**
 * @param {ModelMetadata} model
 * @param {string[]} names
 * @returns {Label}
 */
export function createLabel(model, names) {
  const classes = model.classes.filter((name) => names.includes(name));
  return { classes, isHealthy: classes.every((name) => model.healthy_classes.includes(name)) };
}

/**
 * Whether a class remains if the user names `crop`. An empty or unknown crop excludes none.
 * @param {ModelMetadata} model
 * @param {string} crop
 * @param {string} name
 */
export const isAllowedClass = (model, crop, name) =>
  !Object.hasOwn(model.crops, crop) || model.crops[crop].includes(name);

/**
 * @param {number | bigint} value
 * @param {number} digitCount
 */
const roundTo = (value, digitCount) => Number(Number(value).toFixed(digitCount));

/**
 * @param {ModelMetadata} model
 * @param {string} code
 * @param {string[]} values
 * @returns {Issue}
 */
function createIssue(model, code, ...values) {
  let index = 0;
  return { code, values, text: model.note_templates[code].replace(/\{\}/g, () => values[index++]) };
}

/**
 * Returns the answers that an ambiguous photo may have. An alternative that is likely to occur together
 * with the best match is written as their combination.
 * @param {ModelMetadata} model
 * @param {Candidate[]} named The classes of the best match.
 * @param {Candidate[]} alternatives
 */
function listPossibleAnswers(model, named, alternatives) {
  const lowest = Math.min(...named.map(({ probability }) => probability));
  const answers = [
    named,
    named.filter(({ probability }) => probability > lowest),
    ...alternatives.map((each) =>
      lowest + each.probability - 1 > each.probability / 2 ? [...named, each] : [each],
    ),
  ];
  return answers.map((answer) => formatLabel(createLabel(model, answer.map(getName)))).filter(Boolean);
}

/**
 * @param {ModelMetadata} model
 * @param {string} code
 * @param {string[]} answers The best match, then the other possible answers.
 * @returns {Issue}
 */
function createReason(model, code, answers) {
  if (!model.note_templates[code].includes("{}")) return createIssue(model, code);
  if (code === "novel_photo") return createIssue(model, code, model.novelty_advice);
  return createIssue(model, code, code === "ambiguous_photo" ? answers.join(" or ") : answers[0]);
}

/**
 * Returns the issues of the photo itself, which follow the reason for the status.
 * @param {ModelMetadata} model
 * @param {GraphOutputs} outputs
 * @param {Status} status
 * @returns {Issue[]}
 */
function listPhotoIssues(model, outputs, status) {
  const isLeaf = status !== "not_a_leaf";
  const omittedCodes = isLeaf ? ["no_leaf"] : ["no_leaf", "no_leaf_outline"];
  const codes = model.issue_codes.filter((code, i) => outputs.issues[i] && !omittedCodes.includes(code));
  const rangeIssues = (isLeaf ? (model.traits ?? []) : []).flatMap((name, i) => {
    const [minimum, maximum] = model.trait_ranges[i];
    const isInRange = outputs.traits[i] >= minimum && outputs.traits[i] <= maximum;
    const limits = [minimum, maximum].map((limit) => String(Number(limit.toPrecision(4))));
    return isInRange ? [] : createIssue(model, "out_of_range", name, ...limits);
  });
  const areaIssues =
    isLeaf && outputs.is_area_withheld?.[0] ? [createIssue(model, "no_distinct_lesions")] : [];
  return [...codes.map((code) => createIssue(model, code)), ...rangeIssues, ...areaIssues];
}

/**
 * @param {ModelMetadata} model
 * @param {GraphOutputs} outputs
 */
const listTraits = (model, outputs) =>
  (model.traits ?? []).map((name, i) => {
    const columns = [outputs.traits, outputs.traits_low, outputs.traits_high];
    const [value, low, high] = columns.map((column) => roundTo(column[i], model.trait_decimals[i]));
    return { name, value, low, high };
  });

/**
 * @param {ModelMetadata} model
 * @param {GraphOutputs} outputs
 * @param {string} crop
 * @returns {Result}
 */
function createRegionResult(model, outputs, crop) {
  const { status, reason, lists_alternatives: listsAlternatives } = model.rules[Number(outputs.rule[0])];
  const ranking = model.classes
    .map((name, index) => ({ name, probability: roundTo(outputs.probabilities[index], 4) }))
    .sort((left, right) => right.probability - left.probability);
  const named = ranking.slice(0, Number(outputs.label_count?.[0] ?? 0));
  const likelyCount = ranking.filter((each) => each.probability >= model.min_alternative_probability).length;
  const listedCount = Math.max(likelyCount, status === "uncertain" ? 2 : 0);
  let alternatives = listsAlternatives ? ranking.slice(named.length, listedCount) : [];
  const issues = reason ? [createReason(model, reason, listPossibleAnswers(model, named, alternatives))] : [];

  const candidates = ranking
    .filter(({ name }) => isAllowedClass(model, crop, name))
    .slice(0, model.candidate_count);
  if (Object.keys(model.descriptions).length && ["uncertain", "unknown"].includes(status)) {
    alternatives = candidates.slice(named.length);
    const signs = candidates.map(({ name }) => [name, model.descriptions[name].key_sign]);
    issues.push(...signs.map((values) => createIssue(model, "candidate_sign", ...values)));
  }
  issues.push(...listPhotoIssues(model, outputs, status));
  const affectedPercent = roundTo(outputs.affected_percent?.[0] ?? Number.NaN, 1);
  return {
    modelId: model.id,
    status,
    bestMatch: named.length ? createLabel(model, named.map(getName)) : null,
    confidence: named.length ? roundTo(outputs.confidence[0], 4) : null,
    alternatives: alternatives.map(getName),
    candidates,
    affectedPercent: Number.isNaN(affectedPercent) ? null : affectedPercent,
    traits: status === "not_a_leaf" ? [] : listTraits(model, outputs),
    issues,
  };
}

/**
 * Returns the classes of each row of `region_labels`: the whole photo's best match, then those of its leaves.
 * @param {ModelMetadata} model
 * @param {GraphOutputs} outputs
 */
export const listRegionLabels = ({ classes }, { region_labels: flags }) =>
  Array.from({ length: flags.length / classes.length }, (_, row) =>
    classes.filter((_, i) => flags[row * classes.length + i]),
  );

/**
 * If the leaves of a canopy answer for it, every output but the status describes the chosen leaf.
 * @param {ModelMetadata} model
 * @param {GraphOutputs} outputs
 * @param {string} crop
 * @returns {Result}
 */
export function createResult(model, outputs, crop) {
  const result = createRegionResult(model, outputs, crop);
  const { bestMatch } = result;
  if (!outputs.leaf_counts?.[1] || !bestMatch) return result;
  const status = model.statuses[Number(outputs.status[0])];
  if (status === "ok") {
    return { ...result, issues: [createIssue(model, "canopy", ...Array.from(outputs.leaf_counts, String))] };
  }
  const names = new Set([...listRegionLabels(model, outputs).slice(1).flat(), ...result.alternatives]);
  const alternatives = [...names].filter((name) => !bestMatch.classes.includes(name));
  const issue = createIssue(model, "unclear_canopy", [formatLabel(bestMatch), ...alternatives].join(" or "));
  return { ...result, status, alternatives, issues: [issue] };
}

/**
 * @param {ModelMetadata} model
 * @param {string} message
 * @returns {Result}
 */
export const createErrorResult = (model, message) => ({
  modelId: model.id,
  status: "error",
  bestMatch: null,
  confidence: null,
  alternatives: [],
  candidates: [],
  affectedPercent: null,
  traits: [],
  issues: [createIssue(model, "unreadable", message)],
});
