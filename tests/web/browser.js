// One process, so that the tests share a browser and a simulated fleet.
import "./fleet_test.js";
import "./run_test.js";
import "./states_test.js";
