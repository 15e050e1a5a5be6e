// Draws the timeline from the data of page.go. Names reach the page only as
// textContent, so that none is ever taken for markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const timeline = byId("timeline"), overview = byId("overview"), tip = byId("tip");

const LEFT = 205, RIGHT = 8, AXIS = 22, ROW = 19, BAR = 15, RANK_GAP = 9, FOOT = 22;
const INK = "#1b2127", QUIET = "#59636e", RULE = "#e3e7eb";
const KERNELS = 0, DARK = new Set([0, 2, 3, 4]); // causes, and those that need white text
const MOST_ARROWS = 250, LETTER = 5.8;

const rows = data.rows.map((row) => {
	const events = [];
	for (let j = 0, began = 0, reach = -Infinity; j < row.events.length; j += 5) {
		const [step, length, label, size, peer] = row.events.slice(j, j + 5);
		began += step;
		reach = Math.max(reach, began + length); // never falls, so it can be searched
		events.push({ began, ended: began + length, reach, label: data.labels[label], size, peer });
	}
	return { ...row, events, runsKernels: events.some((e) => e.label.cause === KERNELS) };
});

let view = [...data.first], width = 0, height = 0, shown = [];
let dragged = null; // where the pointer last was, while it is down
const perPixel = () => (view[1] - view[0]) / (width - LEFT - RIGHT);
const xOf = (t) => LEFT + (t - view[0]) / perPixel();
const timeAt = (x) => view[0] + (x - LEFT) * perPixel();
const clipped = (t) => Math.min(Math.max(xOf(t), LEFT), width - RIGHT);
const round = (x) => Math.round(x * 10) / 10;

// firstWhere returns the first index from which on a test holds.
function firstWhere(list, test) {
	let lo = 0, hi = list.length;
	while (lo < hi) {
		const middle = (lo + hi) >> 1;
		if (test(list[middle])) hi = middle;
		else lo = middle + 1;
	}
	return lo;
}

function between(row, from, to) {
	const first = firstWhere(row.events, (e) => e.reach >= from), last = firstWhere(row.events, (e) => e.began > to);
	return row.events.slice(first, last).filter((e) => e.ended >= from);
}

// layOut stacks the rows that have something in view, and those of kernels. During a drag none goes away.
function layOut() {
	const kept = new Set(dragged === null ? [] : shown);
	for (const [row] of legsInView()) kept.add(rows[row]);
	for (const [from, , to] of arrowsInView()) kept.add(rows[from]).add(rows[to]);
	shown = rows.filter((row) => kept.has(row) || row.runsKernels || between(row, ...view).length > 0);
	height = AXIS;
	shown.forEach((row, i) => {
		row.opens = shown[i - 1]?.rank !== row.rank;
		row.named = row.opens || shown[i - 1].name !== row.name;
		row.top = height + (row.opens ? RANK_GAP : 0);
		row.middle = row.top + ROW / 2;
		height = row.top + ROW;
	});
}

function legsInView() {
	if (!byId("show-path").checked) return [];
	return data.path.slice(firstWhere(data.path, (l) => l[2] >= view[0]), firstWhere(data.path, (l) => l[1] > view[1]));
}

// arrowsInView returns none if they would be too many to tell apart.
function arrowsInView() {
	const arrows = data.arrows.slice(firstWhere(data.arrows, (a) => a[3] >= view[0])).filter((a) => a[1] <= view[1]);
	return byId("show-arrows").checked && arrows.length <= MOST_ARROWS ? arrows : [];
}

function add(parent, name, attributes, text) {
	const element = document.createElementNS("http://www.w3.org/2000/svg", name);
	for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
	if (text !== undefined) element.textContent = text;
	return parent.appendChild(element);
}

function unitFor(ns) {
	return [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => Math.abs(ns) >= size) ?? [1, "ns"];
}

function duration(ns) {
	const [size, name] = unitFor(ns);
	return `${Number((ns / size).toPrecision(3))} ${name}`;
}

// drawAxis counts from a round time near the view, so that deep zooms keep short numbers.
function drawAxis() {
	const rough = 90 * perPixel(), power = 10 ** Math.floor(Math.log10(rough));
	const step = Math.max([1, 2, 5, 10].find((n) => n * power >= rough) * power, 1);
	const first = Math.ceil(view[0] / step) * step, origin = first < 20 * step ? 0 : Math.floor(first / (100 * power)) * 100 * power;
	const [size, unit] = unitFor(step);
	for (let t = first; t <= view[1]; t += step) {
		const x = round(xOf(t)), anchor = x > width - 30 ? "end" : "middle";
		add(timeline, "path", { d: `M${x} ${AXIS - 3}V${height}`, stroke: RULE });
		add(timeline, "text", { x, y: AXIS - 8, "text-anchor": anchor, fill: QUIET, class: "tick" }, `${(t - origin) / size} ${unit}`);
	}
	const since = origin ? `time after ${origin / unitFor(origin)[0]} ${unitFor(origin)[1]}` : "time";
	add(timeline, "text", { x: 0, y: AXIS - 8, fill: QUIET, id: "origin" }, since);
}

function drawRow(row) {
	if (row.opens) {
		add(timeline, "path", { d: `M0 ${row.top - RANK_GAP / 2}H${width - RIGHT}`, stroke: "#b9c0c8", "stroke-width": 0.7 });
		add(timeline, "text", { x: 0, y: row.middle + 4, "font-weight": "bold", fill: INK }, `rank ${row.rank}`);
	}
	if (row.named) add(timeline, "text", { x: LEFT - 8, y: row.middle + 4, "text-anchor": "end", fill: INK }, row.name);
	const y = row.middle - BAR / 2, slivers = new Map();
	const names = [];
	for (const e of between(row, ...view)) {
		const x = clipped(e.began), w = clipped(e.ended) - x, { cause, short } = e.label;
		if (w < 3) {
			// Narrow events are summed by pixel, and drawn as dark as they are dense.
			const columns = slivers.get(cause) ?? slivers.set(cause, new Map()).get(cause);
			for (let column = Math.floor(x); column <= x + w; column++) {
				columns.set(column, (columns.get(column) ?? 0) + Math.min(x + w, column + 1) - Math.max(x, column));
			}
			continue;
		}
		add(timeline, "rect", { x: round(x), y, width: round(w), height: BAR, fill: data.colours[cause], stroke: "white", "stroke-width": 0.6 });
		names.push({ x, w, cause, letters: [...short] });
	}
	names.forEach(({ x, w, cause, letters }, i) => {
		const fit = Math.floor((Math.min(w, (names[i + 1]?.x ?? Infinity) - x) - 4) / LETTER);
		if (fit < Math.min(letters.length, 6)) return;
		const text = fit >= letters.length ? letters.join("") : letters.slice(0, fit - 1).join("") + "…";
		add(timeline, "text", { x: round(x + 3), y: row.middle + 4, fill: DARK.has(cause) ? "white" : INK, class: "event" }, text);
	});
	for (const [cause, columns] of slivers) {
		const shades = ["", "", "", ""];
		for (const [x, covered] of columns) shades[Math.min(Math.floor(4 * covered), 3)] += `M${x} ${y}h1v${BAR}h-1z`;
		shades.forEach((d, i) => d && add(timeline, "path", { d, fill: data.colours[cause], opacity: 0.4 + 0.2 * i, "shape-rendering": "crispEdges" }));
	}
}

function drawArrows(parent) {
	const inView = arrowsInView();
	for (const [fromRow, from, toRow, to] of inView) {
		const edge = (Math.sign(toRow - fromRow) * BAR) / 2;
		const d = `M${round(xOf(from))} ${rows[fromRow].middle + edge}L${round(xOf(to))} ${rows[toRow].middle - edge}`;
		add(parent, "path", { d, stroke: "#7a3600", "stroke-width": 0.7, opacity: 0.75, "marker-end": "url(#head)", class: "arrow" });
	}
	return inView.length > 0;
}

// drawPath underlines the critical path. Its jumps between rows are drawn once they can be told apart.
function drawPath(parent) {
	const legs = legsInView(), reached = new Map();
	let lines = "", jumps = "", previous;
	for (const leg of legs) {
		const [row, from, to] = leg, y = rows[row].middle + BAR / 2 + 1, end = round(clipped(to));
		if (end > (reached.get(row) ?? 0) + 0.5) {
			lines += `M${round(clipped(from))} ${y}H${end}`;
			reached.set(row, end);
		}
		if (legs.length < width / 6 && previous?.[2] === from && previous[0] !== row) {
			jumps += `M${round(clipped(from))} ${rows[previous[0]].middle + BAR / 2 + 1}V${y}`;
		}
		previous = leg;
	}
	add(parent, "path", { d: lines, stroke: INK, "stroke-width": 2, id: "critical" });
	add(parent, "path", { d: jumps, stroke: INK, "stroke-width": 0.6, "stroke-dasharray": "2 2" });
}

function drawDropped(svg, x0, x1, top, bottom) {
	if (x1 - x0 < 1) return;
	add(svg, "rect", { x: x0, y: top, width: x1 - x0, height: bottom - top, fill: "#f0f2f4", opacity: 0.85 });
	if (x1 - x0 > 110) add(svg, "text", { x: (x0 + x1) / 2, y: (top + bottom) / 2 + 4, "text-anchor": "middle", fill: QUIET }, "events dropped");
}

function drawKey(entries) {
	let x = width - RIGHT;
	for (const [text, line] of entries) {
		x -= add(timeline, "text", { x, y: height + 16, "text-anchor": "end", fill: QUIET }, text).getComputedTextLength() + 26;
		add(timeline, "path", { d: `M${x} ${height + 12}h20`, ...line });
		x -= 18;
	}
	add(timeline, "text", { x: 0, y: height + 16, fill: QUIET }, data.caption);
}

function reset(svg, high) {
	svg.replaceChildren();
	for (const [key, value] of Object.entries({ width, height: high, "font-family": "Helvetica, Arial, sans-serif", "font-size": 11 })) {
		svg.setAttribute(key, value);
	}
}

function draw() {
	layOut();
	reset(timeline, height + FOOT);
	const defs = add(timeline, "defs", {});
	add(add(defs, "clipPath", { id: "plot" }), "rect", { x: LEFT, y: 0, width: width - LEFT - RIGHT, height: height + 2 });
	const head = add(defs, "marker", { id: "head", markerWidth: 8, markerHeight: 6, refX: 8, refY: 3, orient: "auto" });
	add(head, "path", { d: "M0 0L8 3L0 6z", fill: "#7a3600" });
	drawAxis();
	shown.forEach(drawRow);
	drawDropped(timeline, clipped(data.dropped[0]), clipped(data.dropped[1]), AXIS, height);
	const plot = add(timeline, "g", { "clip-path": "url(#plot)", fill: "none" }), key = [];
	if (drawArrows(plot)) key.push(["message", { stroke: "#7a3600", "stroke-width": 0.7, "marker-end": "url(#head)" }]);
	if (byId("show-path").checked) {
		drawPath(plot);
		key.push(["critical path", { stroke: INK, "stroke-width": 2 }]);
	}
	drawKey(key);
	const [from, to] = view.map(overviewX);
	byId("window").setAttribute("x", from);
	byId("window").setAttribute("width", Math.max(to - from, 2));
}

const overviewX = (t) => LEFT + ((t - data.whole[0]) / (data.whole[1] - data.whole[0])) * (width - LEFT - RIGHT);

// drawOverview shows for the whole run how much of the time kernels were running.
function drawOverview() {
	const high = 26, busy = new Float64Array(width + 1);
	for (const row of rows) {
		for (const e of row.events) {
			if (e.label.cause !== KERNELS) continue;
			const from = overviewX(e.began), to = overviewX(e.ended);
			for (let x = Math.floor(from); x < to; x++) busy[x] += Math.min(to, x + 1) - Math.max(from, x);
		}
	}
	reset(overview, high + 8);
	const most = Math.max(...busy, 1);
	let d = `M${LEFT} ${high + 1}`;
	for (let x = LEFT; x < width - RIGHT; x++) d += `V${round(1 + high * (1 - busy[x] / most))}h1`;
	add(overview, "text", { x: 0, y: 18, fill: QUIET }, `kernels over all ${duration(data.whole[1] - data.whole[0])}`);
	add(overview, "path", { d: `${d}V${high + 1}z`, fill: data.colours[KERNELS], opacity: 0.35 });
	drawDropped(overview, overviewX(data.dropped[0]), overviewX(data.dropped[1]), 1, high + 1);
	add(overview, "rect", { id: "window", y: 1, height: high, fill: "none", stroke: INK });
}

function show(from, length) {
	const [first, last] = data.whole;
	length = Math.min(Math.max(length, 100), Math.max(last - first, 100));
	from = Math.max(Math.min(from, last - length), first);
	view = [from, from + length];
	draw();
}

const zoom = (factor, around = (view[0] + view[1]) / 2) => show(around - (around - view[0]) * factor, (view[1] - view[0]) * factor);
const move = (pixels) => show(view[0] + pixels * perPixel(), view[1] - view[0]);

function pointIn(svg, event) {
	const box = svg.getBoundingClientRect();
	return [event.clientX - box.left, event.clientY - box.top];
}

function describe(event) {
	const [x, y] = pointIn(timeline, event), row = shown.find((r) => r.top <= y && y < r.top + ROW);
	const e = row && x >= LEFT && (between(row, timeAt(x), timeAt(x)).at(-1) ?? between(row, timeAt(x - 2), timeAt(x + 2)).at(-1));
	tip.hidden = !e;
	if (!e) return;
	const { title, site, note, unit, way } = e.label;
	const amount = e.size ? `${e.size.toLocaleString("en")} ${unit}${way ? ` ${way} rank ${e.peer}` : ""}` : "";
	tip.textContent = [title, note, duration(e.ended - e.began), amount, site].filter(Boolean).join("\n");
	tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
	tip.style.top = `${event.clientY + 14}px`;
}

timeline.onpointerdown = (event) => {
	dragged = event.clientX;
	timeline.setPointerCapture(event.pointerId);
};
timeline.onpointerup = timeline.onpointercancel = () => {
	dragged = null;
	draw();
};
timeline.onpointerleave = () => (tip.hidden = true);
timeline.onpointermove = (event) => {
	if (dragged === null) return describe(event);
	tip.hidden = true;
	move(dragged - event.clientX);
	dragged = event.clientX;
};
timeline.addEventListener("wheel", (event) => {
	if (event.ctrlKey || event.metaKey) zoom(Math.exp(event.deltaY / 300), timeAt(pointIn(timeline, event)[0]));
	else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) move(event.deltaX);
	else return;
	event.preventDefault();
}, { passive: false });
timeline.onkeydown = (event) => {
	const action = { ArrowLeft: () => move(-100), ArrowRight: () => move(100), ArrowUp: () => zoom(0.5), ArrowDown: () => zoom(2) }[event.key];
	if (!action) return;
	event.preventDefault();
	action();
};
overview.onpointerdown = overview.onpointermove = (event) => {
	const part = (pointIn(overview, event)[0] - LEFT) / (width - LEFT - RIGHT), length = view[1] - view[0];
	if (event.buttons) show(data.whole[0] + part * (data.whole[1] - data.whole[0]) - length / 2, length);
};
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("whole").onclick = () => show(data.whole[0], Infinity);
byId("show-path").onchange = byId("show-arrows").onchange = draw;
byId("save").onclick = () => {
	const href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(new XMLSerializer().serializeToString(timeline))}`;
	Object.assign(document.createElement("a"), { href, download: "timeline.svg" }).click();
};

onresize = () => {
	width = Math.max(timeline.parentElement.clientWidth, LEFT + 150);
	drawOverview();
	show(view[0], view[1] - view[0]);
};
onresize();
