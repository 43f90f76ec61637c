// Boost.Math is slow to compile, so only this file includes it.
#include <boost/math/distributions/students_t.hpp>

#include "analysis/stats/difference.h"

namespace fleetprof {
namespace {

namespace policies = boost::math::policies;

using Student = boost::math::students_t_distribution<
    double,
    policies::policy<policies::promote_double<false>,
                     policies::domain_error<policies::ignore_error>,
                     policies::overflow_error<policies::ignore_error>,
                     policies::evaluation_error<policies::ignore_error>>>;

}  // namespace

double StudentTail(double t, double degrees) {
  return cdf(complement(Student(degrees), t));
}

double StudentCritical(double tail, double degrees) {
  return quantile(complement(Student(degrees), tail));
}

}  // namespace fleetprof
