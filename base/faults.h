#ifndef FLEETPROF_BASE_FAULTS_H_
#define FLEETPROF_BASE_FAULTS_H_

// What a program does about troubles that would otherwise end it with a signal.
// These change the whole process, so they are not for a library to call.
namespace fleetprof {

// A write to a closed pipe, or past the limit on a file's size, then fails like
// any other. Programs that this one starts get the usual signals.
void SurviveFailedWrites();

// If memory runs out in any thread or library, or a mapped file is cut short,
// the program then says so and exits with `status`.
void ExitOnFaults(int status);
// Whether that was called. A library may ask.
bool ExitsOnFaults();

// Says that memory has run out, without allocating any.
void PrintOutOfMemory();

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_FAULTS_H_
