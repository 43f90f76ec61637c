// The formats, in the order in which they are tried: the surest marks first.
// FLEETPROF_FORMAT(its folder in schema/, its Format, what errors call it)
FLEETPROF_FORMAT(etdump, kEtDumpFormat, "an ETDump")
FLEETPROF_FORMAT(etdump, kRawProfilerFormat, "a raw profiler buffer")
FLEETPROF_FORMAT(npu, kNpuSamplesFormat, "an Event Recorder capture")
FLEETPROF_FORMAT(chrome, kChromeFormat, "a Chrome trace")
FLEETPROF_FORMAT(calls, kCallsFormat, "a call recording")
FLEETPROF_FORMAT(console_log, kConsoleLogFormat, "an Arm runner's log")
