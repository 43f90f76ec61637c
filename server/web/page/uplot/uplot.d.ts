// The build puts the library itself at this path; see ../../uplot.cmake.
import uPlot from "uplot";
export default uPlot;
