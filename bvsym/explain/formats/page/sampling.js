// Draws data sets from the sine and fits them, for the images only: every number shown was computed beforehand.

/** Uniform numbers in (0, 1) from a seed, by the Lehmer generator, so that a redrawn figure keeps its data. */
function createUniformGenerator(seed) {
  let state = seed;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** Each data set has its own stream, so more points or more noise change it without replacing it. */
function generateDataSet(seed, n, noise) {
  const uniform = createUniformGenerator(seed);
  const data = { x: [], y: [] };
  while (data.x.length < n) {
    const x = 2 * uniform() - 1;
    const normal = Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
    data.x.push(x);
    data.y.push(Math.sin(Math.PI * x) + noise * normal);
  }
  return data;
}

/** The least-squares constant or line, by its values at both ends of the range. */
function fitEnds({ x, y }, degree) {
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const [centre, level] = [mean(x), mean(y)];
  const slope = degree === 0 ? 0 : mean(x.map((v, k) => (v - centre) * y[k])) / mean(x.map((v) => (v - centre) ** 2));
  return { x: [-1, 1], y: [-1, 1].map((end) => level + slope * (end - centre)) };
}

function generateSampledSeries({ degree, n, noise, count, color_index: tone }, seed) {
  const uniform = createUniformGenerator(seed);
  const dataSets = Array.from({ length: count }, () => generateDataSet(1 + Math.floor(uniform() * 1e9), n, noise));
  const fits = dataSets.map((data) => ({ ...fitEnds(data, degree), tone, spread: [] }));
  if (count > 1) return fits.map((fit) => ({ ...fit, label: `${count} fits`, mark: "faint" }));
  return [
    { ...fits[0], label: "fit", mark: "line" },
    { ...dataSets[0], label: "data", mark: "points", tone: 0, spread: [] },
  ];
}
