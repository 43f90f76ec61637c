#ifndef FLEETPROF_ANALYSIS_JUDGE_WORDING_H_
#define FLEETPROF_ANALYSIS_JUDGE_WORDING_H_

#include <cstdint>
#include <string>

#include "fleetprof/v1/compare.pb.h"

// Verdicts and changes in words.
namespace fleetprof {

// "broken", "regressed", "no worse" and so on; "ignored" if unspecified.
std::string VerdictName(v1::Verdict verdict);

// A fraction with its sign: "+11.0%".
std::string FormatChange(double change);

// As a user would type it: "3%".
std::string FormatMargin(double margin);

// The same, or "1 ms" where the metric's least change is what applies.
std::string DescribeMargin(const v1::MetricComparison& metric);

// "12 more launches a side", or devices if those are the samples.
std::string FormatNeed(uint32_t count, v1::Pairing pairing);

// The rest are findings. Each goes on a sentence that a case's name begins.

// "is 11.0% slower in latency (95% interval +6.1% to +16.2%)".
std::string DescribeChange(const v1::MetricComparison& metric,
                           v1::Pairing pairing);

// "measures 13.1 ms in latency, past its budget of 12.0 ms".
std::string DescribeBudget(const v1::MetricComparison& metric, double level,
                           v1::Pairing pairing);

// "failed in 6 of 12 launches, against 0 of 12".
std::string DescribeFailures(const v1::CellComparison& cell);

// Why a case has no data: "has no result in the head".
std::string DescribeAbsence(const v1::CellComparison& cell);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_WORDING_H_
