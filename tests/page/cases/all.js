import { runTests } from "../harness.js";
import "./graph.js";
import "./search.js";
import "./methods.js";
import "./selection.js";
import "./address.js";
import "./events.js";
import "./waits.js";
import "./tracks.js";
import "./findings.js";
import "./comparison.js";
import "./document.js";
import "./doubt.js";
import "./jvm.js";
import "./walks.js";

await runTests(process.argv.slice(2));
