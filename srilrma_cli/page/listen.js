"use strict";

// A page that is opened from disk may not read files, so each track is an <audio> element, which
// also streams an hour without loading it. All of them play, and those that are not heard are
// turned down, so that solo, mute, before and after take effect at once.

const SKIP_SECONDS = 5;
const END_SECONDS = 0.04; // A time this near the end is the end.
// Tracks that are further apart than the first of these bounds are started again together.
// If that fails the next holds, so that a browser that can do no better does not stutter for ever.
const DRIFTS_SECONDS = [0.005, 0.005, 0.005, 0.02, 0.04, 0.1, 0.25];
const SETTLING_MS = 500; // They are not compared for this long after a start.
const COMPARING_MS = 400; // Their clocks are read for this long before each comparison.
// Chromium runs a muted track on another clock, some 50 ms from the rest, so none is quite muted.
const INAUDIBLE = 1e-7;
const FEWEST_COLUMNS = 300; // Of a waveform, in the closest view.
const COLOURS = ["#2a78c4", "#e0761b", "#2f9e55", "#d1434b", "#8b62c9", "#0f9aa8", "#c8569f", "#9a8a12"];
const GREY = "#808893";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const state = {
  before: false,
  solo: null, // The track that is heard alone.
  playing: false,
  target: null, // The time in seconds that the tracks are on their way to.
  moment: null, // The number of the moment that was checked last, until the user jumps elsewhere.
  comparison: null, // There is one only while the tracks run.
  refusal: null, // The warning that the browser would not play.
  slips: 0, // The number of comparisons in a row that have failed.
};
// An iPhone ignores the volume. It reads a new one back at first, and only later shows 1 again.
const probe = Object.assign(new Audio(), { volume: 0.5 });
const view = { start: 0, length: data.seconds };
const tracks = data.tracks.map(addTrack);
const [mixture, ...outputs] = tracks;

// The tracks

function addTrack(entry, number) {
  const row = byId("track").content.firstElementChild.cloneNode(true);
  const part = (selector) => row.querySelector(selector);
  const track = {
    ...entry,
    row,
    audio: part("audio"),
    canvas: part("canvas"),
    wave: Uint8Array.from(atob(entry.wave), (letter) => letter.charCodeAt(0)),
    colour: entry.role === "source" ? COLOURS[(number - 1) % COLOURS.length] : GREY,
    mute: entry.role === "residual",
  };
  row.style.setProperty("--colour", track.colour);
  row.classList.toggle("unsure", entry.trust === "unsure");
  part(".name").textContent = entry.name;
  part(".about").textContent = entry.about;
  part(".group").hidden = entry.role === "mixture";
  track.canvas.setAttribute("aria-label", `Waveform of ${entry.name}`);
  for (const [kind, label, action] of [["solo", "Solo", toggleSolo], ["mute", "Mute", toggleMute]]) {
    part(`.${kind}`).setAttribute("aria-label", `${label} ${entry.name}`);
    part(`.${kind}`).onclick = () => action(track);
  }
  track.canvas.onclick = seekToPointer;
  track.audio.onerror = () => {
    const advice = hasStumbled(track) ? "jump to another time" : "keep this page in its result folder";
    track.failure = warn(`${decodeURIComponent(entry.url)} cannot be played; ${advice}`);
    restart(now());
  };
  track.audio.onseeked = () => arrive(track.audio);
  track.audio.src = entry.url;
  byId("tracks").append(row);
  return track;
}

function warn(text) {
  return byId("warnings").appendChild(Object.assign(document.createElement("li"), { textContent: text }));
}

// What is heard

function solo(track) {
  state.solo = track;
  hear(false);
}

function toggleSolo(track) {
  solo(track === state.solo && !state.before ? null : track);
}

function toggleMute(track) {
  track.mute = !isMuted(track);
  solo(track === state.solo ? null : state.solo);
}

function hearAllSources() {
  for (const track of outputs) track.mute = track.role === "residual";
  solo(null);
}

/** A solo overrides its track's mute, which holds again afterwards. */
const isMuted = (track) => track.mute && track !== state.solo;

function hear(before) {
  state.before = before;
  for (const track of tracks) {
    const chosen = state.solo ? track === state.solo : !track.mute;
    const heard = track === mixture ? before : !before && chosen;
    // The files made for this page may have been given a gain, which the others must match.
    const volume = Math.min(track.copy ? 1 / data.gain : data.gain, 1);
    track.audio.volume = heard ? volume : INAUDIBLE;
    track.audio.muted = !heard && probe.volume === 1;
    track.row.classList.toggle("unheard", !heard);
    track.row.querySelector(".solo").setAttribute("aria-pressed", track === state.solo);
    track.row.querySelector(".mute").setAttribute("aria-pressed", isMuted(track));
  }
  byId("before").setAttribute("aria-pressed", before);
  byId("after").setAttribute("aria-pressed", !before);
}

// Playing in step

const players = () => tracks.map((track) => track.audio).filter((audio) => !audio.error);
const now = () => state.target ?? players()[0]?.currentTime ?? 0;
const atEnd = () => now() >= data.seconds - END_SECONDS;
const hasStumbled = ({ audio }) => audio.error && audio.duration > 0; // Its file did open.
const overtaken = new Set(); // These players were still seeking when the target changed.

/** Stops every track, moves it to that time and, if playing, starts them all at once. */
function restart(seconds) {
  // Firefox fails to decode a WAV file of floats if it is sent to the very end.
  state.target = Math.min(Math.max(seconds, 0), data.seconds - END_SECONDS / 2);
  state.comparison = null;
  for (const audio of players()) {
    audio.pause();
    // Chromium may never finish a seek that is interrupted by another.
    if (audio.seeking || overtaken.has(audio)) overtaken.add(audio);
    else audio.currentTime = state.target;
  }
  start();
}

function arrive(audio) {
  if (audio.seeking) return;
  if (overtaken.delete(audio)) audio.currentTime = state.target;
  if (state.target !== null) start();
}

/** Plays, if that is wanted and every track is in its place. */
async function start() {
  const ready = !players().some((audio) => audio.seeking || overtaken.has(audio));
  if (ready) state.target = null;
  if (ready && (atEnd() || !players().length)) state.playing = false;
  byId("play").textContent = state.playing ? "Pause" : "Play";
  showTime();
  if (!ready || !state.playing) return;
  hear(state.before); // By now the probe shows whether the volume works.
  try {
    await Promise.all(players().map((audio) => audio.play()));
    state.refusal?.remove();
    if (state.playing && state.target === null) compareAfter(SETTLING_MS);
  } catch (error) {
    // A restart interrupted it, or a file failed, which also restarts the others.
    if (["AbortError", "NotSupportedError"].includes(error.name)) return;
    state.refusal?.remove();
    state.refusal = warn("the browser refused to play; press Play again, or allow sound for this page");
    setPlaying(false);
  }
}

function setPlaying(playing) {
  state.playing = playing;
  if (!playing) restart(now());
  else if (atEnd()) jump(0);
  else start(); // Safari allows sound only during the press itself, so no seek may come first.
}

function compareAfter(delayMs) {
  state.comparison = { since: performance.now() + delayMs, leads: players().map(() => -Infinity) };
}

function keepInStep() {
  if (!state.comparison) return;
  if (players().some((audio) => audio.ended || audio.paused)) return setPlaying(false);
  const { since, leads } = state.comparison;
  if (performance.now() < since) return;
  // Firefox moves currentTime on in steps, so a track's greatest lead on the clock is its true one.
  players().forEach((audio, n) => {
    leads[n] = Math.max(leads[n], audio.currentTime - performance.now() / 1000);
  });
  if (performance.now() - since < COMPARING_MS) return;
  const drift = Math.max(...leads) - Math.min(...leads);
  if (drift <= DRIFTS_SECONDS[0]) state.slips = 0;
  compareAfter(0);
  if (drift <= (DRIFTS_SECONDS[state.slips] ?? DRIFTS_SECONDS.at(-1))) return;
  state.slips++;
  restart(now());
}

function jump(seconds, moment = null) {
  state.moment = moment;
  // A browser that has missed the closest bounds is not held to them again after every jump.
  state.slips = Math.min(state.slips, DRIFTS_SECONDS.length - 3);
  // Chromium cannot find some times near the end of a FLAC file, and then gives the file up.
  for (const { audio, failure } of tracks.filter(hasStumbled)) {
    failure?.remove();
    overtaken.delete(audio);
    audio.load();
  }
  restart(seconds);
}

function seekToPointer(event) {
  jump(view.start + (view.length * event.offsetX) / event.target.clientWidth);
}

function check(moment) {
  if (!moment) return;
  solo(tracks[moment.track]);
  state.playing = true;
  jump(moment.start, data.moments.indexOf(moment));
}

function checkNext() {
  // It counts from the last one checked, since the sound may have run on into the next.
  const isNext = (each, n) => (state.moment === null ? each.end > now() : n > state.moment);
  check(data.moments.find(isNext) ?? data.moments[0]);
}

function checkPrevious() {
  // Going back passes over the moment that is playing, as a CD player does.
  check(data.moments.findLast((each) => each.end < now() + 0.01) ?? data.moments.at(-1));
}

// Drawing

function clock(seconds) {
  const whole = Math.floor(seconds + 1e-3);
  const two = (value) => String(value % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${whole < 3600 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`}:${two(whole)}`;
}

function showTime() {
  const seconds = atEnd() ? data.seconds : now();
  if (seconds < view.start || seconds > view.start + view.length) look(seconds, view.length, 0.1);
  byId("time").textContent = `${clock(seconds)} / ${clock(data.seconds)}`;
  byId("seek").value = seconds;
  byId("seek").setAttribute("aria-valuetext", clock(seconds));
  byId("tracks").style.setProperty("--head", `${(100 * (seconds - view.start)) / view.length}%`);
}

/** Shows `length` seconds, of which that `share` lies before the time `seconds`. */
function look(seconds, length, share) {
  view.length = Math.min(Math.max(length, FEWEST_COLUMNS * data.step), data.seconds);
  view.start = Math.min(Math.max(seconds - share * view.length, 0), data.seconds - view.length);
  drawRuler();
  tracks.forEach(drawTrack);
}

function zoom(factor) {
  look(now(), view.length / factor, 0.5);
  showTime();
}

/** Clears a canvas at the screen's resolution. `x` turns seconds into its pixels. */
function sheet(canvas) {
  const width = (canvas.width = Math.round(canvas.clientWidth * devicePixelRatio));
  const height = (canvas.height = Math.round(canvas.clientHeight * devicePixelRatio));
  const x = (seconds) => ((seconds - view.start) * width) / view.length;
  const pen = canvas.getContext("2d");
  const bar = (start, end, top, size) => pen.fillRect(x(start), top, Math.max(x(end) - x(start), 2), size);
  return { pen, width, height, x, bar };
}

function drawTrack(track) {
  const { pen, width, height, bar } = sheet(track.canvas);
  const turnHeight = 4 * devicePixelRatio;
  const middle = (height - turnHeight) / 2;
  const column = (pixel) => Math.floor((view.start + (pixel * view.length) / width) / data.step);
  pen.fillStyle = "#f5a02333";
  for (const moment of data.moments) {
    if (tracks[moment.track] === track) bar(moment.start, moment.end, 0, height);
  }
  pen.fillStyle = track.colour;
  for (let pixel = 0; pixel < width; pixel++) {
    const columns = track.wave.subarray(column(pixel), Math.max(column(pixel + 1), column(pixel) + 1));
    const size = (Math.max(0, ...columns) / 255) * (middle - 1);
    pen.fillRect(pixel, middle - size, 1, 2 * size);
  }
  for (const [start, end] of track.turns ?? []) bar(start, end, height - turnHeight, turnHeight);
}

function drawRuler() {
  const { pen, width, height, x, bar } = sheet(byId("ruler"));
  const least = (70 * devicePixelRatio * view.length) / width;
  const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800].find((s) => s >= least) ?? 3600 * Math.ceil(least / 3600);
  pen.fillStyle = "#f5a023";
  for (const moment of data.moments) bar(moment.start, moment.end, 0.8 * height, height);
  pen.fillStyle = GREY;
  pen.font = `${12 * devicePixelRatio}px system-ui, sans-serif`;
  for (let at = Math.ceil(view.start / step) * step; at < view.start + view.length; at += step) {
    pen.fillRect(x(at), 0, 1, height);
    pen.fillText(clock(at), x(at) + 3 * devicePixelRatio, 0.6 * height);
  }
}

function animate() {
  if (state.playing) showTime();
  requestAnimationFrame(animate);
}

// Controls

const KEYS = {
  " ": () => setPlaying(!state.playing),
  b: () => hear(!state.before),
  arrowleft: () => jump(now() - SKIP_SECONDS),
  arrowright: () => jump(now() + SKIP_SECONDS),
  home: () => jump(0),
  n: checkNext,
  p: checkPrevious,
  "+": () => zoom(2),
  "=": () => zoom(2),
  "-": () => zoom(0.5),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // Space presses a button that was reached with Tab.
  if (event.key === " " && event.target.matches("button")) return;
  // What a key types comes first, as Swiss and French keyboards have + or - among the digits. Its
  // place serves for Shift with a digit, and for alphabets other than the Latin.
  const placed = /^(?:Digit|Numpad|Key)(.)$/.exec(event.code)?.[1] ?? "";
  const letter = /^[^ -~]$/.test(event.key) ? placed : event.key;
  const action = KEYS[letter.toLowerCase()];
  const digit = /^\d$/.test(event.key) ? event.key : placed;
  const track = outputs[digit - 1];
  if (action) action();
  else if (track) (event.shiftKey ? toggleMute : toggleSolo)(track);
  else if (digit === "0") hearAllSources();
  else return;
  event.preventDefault();
}

byId("about").textContent = data.about;
data.warnings.forEach(warn);
byId("checks").hidden = !data.moments.length;
for (const moment of data.moments) {
  const item = byId("moments").appendChild(document.createElement("li"));
  const button = item.appendChild(document.createElement("button"));
  button.textContent = `${clock(moment.start)} · ${moment.why}`;
  button.onclick = () => check(moment);
}
byId("play").onclick = KEYS[" "];
byId("before").onclick = () => hear(true);
byId("after").onclick = () => hear(false);
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("ruler").onclick = seekToPointer;
byId("seek").max = data.seconds;
byId("seek").oninput = (event) => jump(Number(event.target.value));
document.addEventListener("keydown", onKey);
// A button that the mouse pressed gives up the focus, so that Space goes on playing and pausing.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
new ResizeObserver(() => look(view.start, view.length, 0)).observe(byId("tracks"));
setInterval(keepInStep, 15); // Unlike drawing, this goes on in a hidden tab.
hear(false);
showTime();
animate();
