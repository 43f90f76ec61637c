// One process, so that the tests share a browser and their fleets.
import "./access_test.js";
import "./fleet_test.js";
import "./live_test.js";
import "./push_test.js";
import "./reach_test.js";
import "./run_test.js";
import "./states_test.js";
import "./verdicts_test.js";
