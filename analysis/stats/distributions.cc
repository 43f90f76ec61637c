// Boost.Math is slow to compile, so only this file includes it.
#include "analysis/stats/distributions.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace fleetprof {
namespace {

namespace policies = boost::math::policies;

using Student = boost::math::students_t_distribution<
    double,
    policies::policy<policies::promote_double<false>,
                     policies::domain_error<policies::ignore_error>,
                     policies::overflow_error<policies::ignore_error>,
                     policies::evaluation_error<policies::ignore_error>>>;

double LogOfChoices(double from, double taken) {
  return boost::math::lgamma(from + 1) - boost::math::lgamma(taken + 1) -
         boost::math::lgamma(from - taken + 1);
}

}  // namespace

double StudentTail(double t, double degrees) {
  return cdf(complement(Student(degrees), t));
}

double StudentCritical(double tail, double degrees) {
  return quantile(complement(Student(degrees), tail));
}

double FisherPValue(const Share& base, const Share& head) {
  const uint32_t hits = base.hits + head.hits;
  const double all = LogOfChoices(base.trials + head.trials, hits);
  double tail = 0;
  for (uint32_t k = head.hits; k <= std::min(hits, head.trials); ++k) {
    tail += std::exp(LogOfChoices(head.trials, k) +
                     LogOfChoices(base.trials, hits - k) - all);
  }
  return std::min(tail, 1.0);
}

}  // namespace fleetprof
