// Every page loads this. The server renders all markup; these modules only send forms, refresh and draw.
import { drawCharts } from "./charts.js";
import { submitUnasked } from "./forms.js";
import { keepFresh, refresh } from "./live.js";
import { adopt, rendered } from "./markup.js";

for (const step of [drawCharts, submitUnasked]) document.addEventListener("rendered", step);
adopt(document);
rendered();
// Only a script can tell the server the reader's time zone.
if (document.querySelector("[data-zoned]")) refresh();
else keepFresh();
