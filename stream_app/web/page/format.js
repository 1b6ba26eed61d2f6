// Numbers, times and users' text, as strings to show.

const TIME_UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];
const EARLIEST_DATE = 1e8; // in 1973
const CONTROL_OR_INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

// In the browser's time zone, as in "2026-03-01 14:05:09".
export const dateAndTime = (unixSeconds) => new Date(1000 * unixSeconds).toLocaleString("sv");

// The time from which a list misses nothing. It is 0 if that is always.
export const sinceText = (since) => (since ? `since ${dateAndTime(since)}` : "so far");

export const count = (value) => value.toLocaleString("en");

export function compactCount(value) {
  if (value < 1e5) return count(value);
  return value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 3 });
}

// As in "1 edge" and "2,000 edges".
export function countOf(value, singular, plural = `${singular}s`) {
  return `${count(value)} ${value === 1 ? singular : plural}`;
}

export function percent(value, digits = 1) {
  return Number.isFinite(value) ? `${(100 * value).toFixed(digits)}%` : "–";
}

export const decimal = (value) => (Number.isFinite(value) ? value.toFixed(3) : "–");

// Only a probability is shown as a percentage. Any other score just orders the vertices.
export const scoreText = (score, isProbability) =>
  isProbability ? percent(score) : decimal(score);
export const scoreName = (isProbability) => (isProbability ? "probability" : "score");

// An event's own time, which is a date unless it is too small to be one.
export function eventTime(seconds) {
  if (!Number.isFinite(seconds)) return "–";
  const date = new Date(1000 * seconds);
  if (seconds < EARLIEST_DATE || Number.isNaN(date.getTime())) return count(seconds);
  return date.toISOString().slice(0, 16).replace("T", " ");
}

// As people sort: 2 before 10.
export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

// In the largest unit of which there are at least two.
export function timeAgo(seconds) {
  for (const [unit, unitSeconds] of TIME_UNITS) {
    if (seconds >= 2 * unitSeconds) return `${Math.floor(seconds / unitSeconds)} ${unit} ago`;
  }
  return `${Math.floor(Math.max(0, seconds))} s ago`;
}

// Writes control and invisible characters as escapes, such as \u202e. A joiner is kept if it
// follows anything but ASCII, since there it is part of a word or an emoji.
export function printable(text) {
  return text.replace(CONTROL_OR_INVISIBLE, (character, index) => {
    const code = character.codePointAt(0);
    const followsNonAscii = text.charCodeAt(index - 1) > 127;
    return isJoiner(code) && followsNonAscii ? character : escaped(code);
  });
}

function isJoiner(code) {
  const isEmojiTag = code >= 0xe0020 && code < 0xe0080;
  return code === 0x200c || code === 0x200d || isEmojiTag;
}

function escaped(code) {
  const hex = code.toString(16);
  if (code < 0x100) return `\\x${hex.padStart(2, "0")}`;
  if (code < 0x10000) return `\\u${hex.padStart(4, "0")}`;
  return `\\U${hex.padStart(8, "0")}`;
}

// A long text keeps both its ends, since that is where two ids most often differ.
export function shortened(text, maxLength = 90) {
  const characters = [...text];
  if (characters.length <= maxLength) return text;
  const start = characters.slice(0, maxLength / 2).join("");
  const end = characters.slice(-maxLength / 2).join("");
  return `${start}…${end}`;
}
