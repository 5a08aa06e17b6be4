
const boards = JSON.parse(document.getElementById("data").textContent);
const sections = [...document.querySelectorAll("section.board")];
const DEFAULTS = { recognizer: "", subset: "all", sort: "accuracy", order: "descending", filter: "", show: "", by: "", word: "" };
const SAMPLES_A_PAGE = 4;
let samplesShown = SAMPLES_A_PAGE;

/** The view lives in the address, so that it can be linked. */
function readState() {
  const state = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  if (!sections.some((section) => section.dataset.board === state.board)) state.board = sections[0].dataset.board;
  return state;
}

function update(changes) {
  const kept = Object.entries({ ...readState(), ...changes }).filter(([key, value]) => value !== DEFAULTS[key]);
  history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
  render();
}

/** Fills, filters and sorts the table. Returns the numbers of the rows left visible. */
function drawTable(table, board, view, state) {
  const cells = board.rows.map((row, number) => ({ ...row.cells, ...view.cells[number], ...board.fidelity[state.subset][number] }));
  const visible = new Set();
  const lines = [...table.tBodies[0].rows];
  for (const line of lines) {
    const number = Number(line.dataset.row);
    for (const cell of line.querySelectorAll("td")) {
      cell.firstChild.textContent = cells[number][cell.dataset.key].text;
      cell.lastChild.textContent = cells[number][cell.dataset.key].below;
    }
    const { title, note, cells: fixed } = board.rows[number];
    line.hidden = !`${title} ${note} ${fixed.training.below}`.toLowerCase().includes(state.filter.toLowerCase());
    if (!line.hidden) visible.add(number);
  }
  const value = (line) => cells[line.dataset.row][state.sort]?.order ?? null;
  const last = (line) => 2 * board.rows[line.dataset.row].bound + (value(line) === null);
  const sign = state.order === "ascending" ? 1 : -1;
  lines.sort((a, b) => last(a) - last(b) || sign * ((value(a) > value(b)) - (value(a) < value(b))) || a.dataset.row - b.dataset.row);
  table.tBodies[0].append(...lines);
  for (const head of table.tHead.querySelectorAll("th")) head.ariaSort = head.dataset.key === state.sort ? state.order : null;
  return visible;
}

function render() {
  const state = readState();
  for (const section of sections) section.hidden = section.dataset.board !== state.board;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.board === state.board ? "page" : null;
  const board = boards.find(({ name }) => name === state.board);
  if (!board) return;
  const section = sections.find(({ hidden }) => !hidden);
  const reading = [state.recognizer, board.headline].map((id) => board.readings.find((found) => found.id === id)).find(Boolean);
  state.recognizer = reading.id;
  if (!board.subsets.includes(state.subset)) state.subset = "all";
  for (const field of section.querySelectorAll("input, select")) {
    if (field.type === "radio") field.checked = field.value === state[field.name];
    else if (field.value !== state[field.name]) field.value = state[field.name];
  }
  section.querySelector(".reading").textContent = reading.title;
  section.querySelector(".subset").textContent = state.subset;
  section.querySelector(".lite").hidden = !reading.lite;
  const view = board.accuracy[reading.id][state.subset];
  const visible = drawTable(section.querySelector(".results"), board, view, state);
  drawChart(section.querySelector(".chart"), board, view, visible);
  drawMatrix(section.querySelector(".matrix"), board, view, visible);
  drawSamples(section.querySelector(".explorer"), board, reading, state, visible, samplesShown);
}

document.addEventListener("input", ({ target }) => update({ [target.name]: target.value }));
document.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => {
  const { target } = event;
  const key = target.closest(".results thead th")?.dataset.key;
  if (key) {
    const state = readState();
    const ascending = state.sort === key ? state.order !== "ascending" : ["rank", "method"].includes(key);
    update({ sort: key, order: ascending ? "ascending" : "descending" });
  } else if (target.matches("nav a")) {
    event.preventDefault();
    history.pushState(null, "", target.hash);
    render();
  } else if (target.matches(".more")) {
    samplesShown += 2 * SAMPLES_A_PAGE;
    render();
  } else if (target.id === "theme") {
    const { style } = document.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  }
});
for (const change of ["hashchange", "resize"]) addEventListener(change, render);
for (const section of sections) section.removeAttribute("id"); // the anchors are for readers without scripts
document.documentElement.classList.add("scripted");
render();
