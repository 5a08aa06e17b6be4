"use strict";

/** An element. Strings become text nodes, so names and labels are never read as markup. */
function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "line", "polyline", "circle", "text", "title"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Puts each label at the first place near its point where it covers no other label or point. */
function placeLabels(points, width) {
  const taken = points.map(({ x, y }) => [x - 5, y - 5, x + 5, y + 5]);
  return points.flatMap(({ x, y, title }) => {
    const length = 7.2 * title.length;
    for (const dy of [0, -13, 13, -26, 26]) {
      for (const left of [x + 8, x - 8 - length]) {
        const box = [left, y + dy - 6, left + length, y + dy + 6];
        const covers = (other) => box[0] < other[2] && other[0] < box[2] && box[1] < other[3] && other[1] < box[3];
        if (left < 46 || box[2] > width || taken.some(covers)) continue;
        taken.push(box);
        const place = left > x ? { x: left } : { x: x - 8, "text-anchor": "end" };
        return [make("text", { class: "name", y: y + dy + 4, ...place }, title)];
      }
    }
    return [];
  });
}

function drawChart(holder, board, view, visible) {
  const rows = view.ranked.filter((row) => visible.has(row) && board.rows[row].cells.fps.order);
  if (!rows.length) return holder.replaceChildren(make("p", { class: "hint" }, "No speed was measured for these rows."));
  const [width, height] = [Math.max(holder.clientWidth - 16, 280), 382];
  const speed = (row) => Math.log10(board.rows[row].cells.fps.order);
  const bounds = rows.flatMap((row) => view.cells[row].range);
  const [slow, fast] = [Math.min(...rows.map(speed)) - 0.3, Math.max(...rows.map(speed)) + 0.3];
  const [low, high] = [Math.min(...bounds) - 0.3, Math.max(...bounds) + 0.3];
  const toX = (value) => 46 + ((value - slow) / (fast - slow)) * (width - 54);
  const toY = (value) => height - 40 - ((value - low) / (high - low)) * (height - 50);
  const svg = make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Accuracy against speed" });
  const step = [1, 2, 5, 10, 20].find((size) => (high - low) / size <= 8);
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) {
    svg.append(make("line", { class: "grid", x1: 46, x2: width, y1: toY(tick), y2: toY(tick) }));
    svg.append(make("text", { x: 40, y: toY(tick) + 4, "text-anchor": "end" }, String(tick)));
  }
  for (let power = Math.floor(slow); power <= fast; power++) {
    for (const tick of (fast - slow < 2.5 ? [1, 3] : [1]).map((factor) => factor * 10 ** power)) {
      const x = toX(Math.log10(tick));
      if (x > 46 && x < width - 16) svg.append(make("text", { x, y: height - 24, "text-anchor": "middle" }, tick.toLocaleString("en")));
    }
  }
  svg.append(make("text", { x: width / 2 + 20, y: height - 4, "text-anchor": "middle" }, "Images a second (log scale)"));
  svg.append(make("text", { transform: `translate(11 ${height / 2 - 15}) rotate(-90)`, "text-anchor": "middle" }, "Accuracy %"));
  const point = (row) => ({ x: toX(speed(row)), y: toY(view.cells[row].accuracy.order), title: board.rows[row].title });
  const front = view.front.filter((row) => visible.has(row));
  svg.append(make("polyline", { class: "front", points: front.map(point).map(({ x, y }) => `${x},${y}`).join(" ") }));
  for (const row of rows) {
    const { x, y, title } = point(row);
    const [y1, y2] = view.cells[row].range.map(toY);
    const tip = make("title", {}, `${title}: ${view.cells[row].accuracy.text}%, ${board.rows[row].cells.fps.text} FPS`);
    svg.append(make("line", { class: "range", x1: x, x2: x, y1, y2 }));
    svg.append(make("circle", { cx: x, cy: y, r: 4, class: front.includes(row) ? "best" : "" }, tip));
  }
  svg.append(...placeLabels((rows.length > 24 ? front : rows).map(point), width));
  holder.replaceChildren(svg);
}

function drawMatrix(holder, board, view, visible) {
  const most = 30;
  const accuracy = (place) => view.cells[view.ranked[place]].accuracy.order;
  const title = (place) => board.rows[view.ranked[place]].title;
  const all = [...view.ranked.keys()].filter((place) => visible.has(view.ranked[place]));
  const places = all.sort((a, b) => accuracy(b) - accuracy(a)).slice(0, most);
  const cell = (a, b) => {
    if (a === b) return make("td");
    const [kind, sign, verb] =
      view.beats[a][b] === "1" ? ["win", "▲", "beats"] : view.beats[b][a] === "1" ? ["loss", "▼", "loses to"] : ["tie", "·", "ties with"];
    return make("td", { class: kind, title: `${title(a)} ${verb} ${title(b)}` }, sign);
  };
  const head = make("tr", {}, make("td"), ...places.map((place) => make("th", { scope: "col" }, make("span", {}, title(place)))));
  const body = places.map((a) => make("tr", {}, make("th", { scope: "row" }, title(a)), ...places.map((b) => cell(a, b))));
  holder.replaceChildren(make("table", {}, make("thead", {}, head), make("tbody", {}, ...body)));
  if (all.length > most) holder.append(make("p", { class: "hint" }, `The best ${most} of ${all.length}; filter to see others.`));
}
