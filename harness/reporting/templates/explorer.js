
/** A prediction is a list of runs that are right and wrong in turn, so one run means a right word. */
function matches(board, read, state) {
  const isRight = (row) => read[row]?.length === 1;
  const isWrong = (row) => read[row]?.length > 1;
  const baseline = board.rows.findIndex((row) => row.baseline);
  const methods = [...board.rows.keys()].filter((row) => !board.rows[row].bound && read[row]);
  const chosen = methods.filter((row) => !state.by || board.rows[row].title === state.by);
  if (state.show === "fixed") return isWrong(baseline) && chosen.some(isRight);
  if (state.show === "broken") return isRight(baseline) && chosen.some(isWrong);
  return state.show !== "missed" || methods.every(isWrong);
}

function tile(title, image, runs) {
  const picture = image ? [make("img", { src: image, alt: `${title} image` })] : [];
  const letters = (runs ?? []).map((run, place) => (place % 2 ? make("mark", {}, run) : run));
  return make("figure", {}, make("small", {}, title), ...picture, make("figcaption", {}, ...letters));
}

function drawSamples(holder, board, reading, state, visible, most) {
  const found = board.samples.filter(
    (sample) =>
      ["all", sample.subset].includes(state.subset) &&
      sample.label.toLowerCase().includes(state.word.toLowerCase()) &&
      matches(board, sample.read[reading.first], state),
  );
  const cards = found.slice(0, most).map((sample) => {
    const rows = [...board.rows.keys()].filter((row) => visible.has(row));
    const tiles = rows.map((row) => tile(board.rows[row].title, sample.images[row], sample.read[reading.first][row]));
    const heading = make("h4", {}, sample.label, make("small", {}, `${sample.subset} ${sample.index}`));
    return make("article", { class: "sample" }, heading, make("div", {}, ...(sample.lr ? [tile("LR", sample.lr)] : []), ...tiles));
  });
  const reader = board.readings.find(({ id }) => id === reading.first).title;
  const lacking = ["fixed", "broken"].includes(state.show) && !board.rows.some((row) => row.baseline);
  holder.querySelector(".count").textContent = lacking
    ? "This filter needs the row bicubic."
    : `${found.length} of ${board.samples.length} evenly spaced samples, as ${reader} reads them; wrong letters are marked.`;
  holder.querySelector(".samples").replaceChildren(...cards);
  holder.querySelector(".more").hidden = found.length <= most;
}
