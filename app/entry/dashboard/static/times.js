// The server writes times in UTC; readers see them in the browser's own zone.
const DAY = { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const FORMATS = {
  minute: new Intl.DateTimeFormat(undefined, DAY),
  second: new Intl.DateTimeFormat(undefined, { ...DAY, second: "2-digit" }),
  zone: new Intl.DateTimeFormat(undefined, { ...DAY, timeZoneName: "short" }),
};

export const ZONE = FORMATS.minute.resolvedOptions().timeZone;

export const localTime = (time, to = "minute") => FORMATS[to].format(new Date(time));

export function localiseTimes(root) {
  for (const element of root.querySelectorAll("[data-time]")) {
    element.textContent = localTime(element.dataset.time, element.dataset.to);
  }
}
