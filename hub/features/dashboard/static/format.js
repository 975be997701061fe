// Numbers and times in words.

/** @type {{ unit: Intl.RelativeTimeFormatUnit, length: number }[]} */
const TIME_UNITS = [
  { unit: "day", length: 86400 },
  { unit: "hour", length: 3600 },
  { unit: "minute", length: 60 },
];
const relativeFormat = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Turns a name such as "signed_off" into "Signed off".
 * @param {string} name
 */
export const capitalize = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll(/[_-]/g, " ");

/** @param {string} time */
export const exactTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {string} time */
export function relativeTime(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const largest = TIME_UNITS.find(({ length }) => Math.abs(seconds) >= length);
  if (largest) return relativeFormat.format(Math.round(seconds / largest.length), largest.unit);
  return seconds > 5 ? "within a minute" : "just now";
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} amount */
export function dollars(amount) {
  const maximumFractionDigits = amount > 0 && amount < 0.01 ? 4 : 2;
  return amount.toLocaleString("en", { style: "currency", currency: "USD", maximumFractionDigits });
}
