// The long constants are SciPy 1.10's, printed by scipy_values.py.
#include <algorithm>
#include <random>
#include <vector>

#include "analysis/measure/operator_medians.h"
#include "analysis/quantile.h"
#include "analysis/stats/difference.h"
#include "analysis/stats/distributions.h"
#include "analysis/stats/multiple_tests.h"
#include "analysis/stats/weighted_median.h"
#include "gtest/gtest.h"

namespace fleetprof {
namespace {

using Method = Difference::Method;

DeviceSamples DeviceWith(const std::vector<double>& base,
                         const std::vector<double>& head) {
  DeviceSamples device;
  for (const double value : base) device.base.Add(value);
  for (const double value : head) device.head.Add(value);
  return device;
}

struct SciPyAnswer {
  double error;
  double degrees;
  double half_width;
  double p_value;  // For a difference above 0.3.
};

void ExpectAgreement(const Difference& ours, const SciPyAnswer& scipy) {
  EXPECT_NEAR(ours.standard_error, scipy.error, 1e-12);
  EXPECT_NEAR(ours.degrees, scipy.degrees, 1e-11);
  EXPECT_NEAR(ours.HalfWidth(0.05), scipy.half_width, 1e-8);
  EXPECT_NEAR(ours.PValueAbove(0.3), scipy.p_value, 1e-12);
  EXPECT_NEAR(ours.PValueBelow(0.3), 1 - scipy.p_value, 1e-12);
}

constexpr SciPyAnswer kWelch = {0.31235663378047, 3.95608241437206,
                                0.871051163518431, 0.0573382530572261};

TEST(StatsTest, FisherIsTheHypergeometricTail) {
  EXPECT_NEAR(FisherPValue({0, 12}, {6, 12}), 924.0 / 134'596, 1e-12);
  EXPECT_NEAR(FisherPValue({1, 4}, {3, 4}), 17.0 / 70, 1e-12);
  EXPECT_NEAR(FisherPValue({4, 4}, {0, 4}), 1, 1e-12);
  EXPECT_NEAR(FisherPValue({0, 0}, {3, 3}), 1, 1e-12);
}

TEST(StatsTest, StudentTailsAgreeWithSciPy) {
  EXPECT_NEAR(StudentTail(0.5, 1), 0.352416382349567, 1e-14);
  EXPECT_NEAR(StudentTail(2.1, 3.7), 0.0546323525411124, 1e-14);
  EXPECT_NEAR(StudentTail(-1.3, 18), 0.894998790464345, 1e-14);
  EXPECT_NEAR(StudentTail(9, 40), 1.84008223585309e-11, 1e-22);
}

TEST(StatsTest, OneDeviceIsWelchsTest) {
  const Difference difference = EstimateDifference(
      {DeviceWith({10.1, 9.7, 10.4, 10.0, 9.9}, {10.9, 11.6, 10.2, 11.1})});
  EXPECT_EQ(difference.method, Method::kWithinDevices);
  ExpectAgreement(difference, kWelch);
}

TEST(StatsTest, DevicesAreComparedWithThemselves) {
  const Difference difference = EstimateDifference(
      {DeviceWith({10.1, 9.7, 10.4}, {10.9, 11.6}),
       DeviceWith({15.0, 14.9}, {15.2, 16.1, 15.7}), DeviceWith({}, {99, 98})});
  EXPECT_EQ(difference.method, Method::kWithinDevices);
  ExpectAgreement(difference, {0.241810302142449, 3.01325218248741,
                               0.76763718751662, 0.0370918097236644});
}

TEST(StatsTest, OneLaunchADeviceIsAPairedTest) {
  const Difference difference = EstimateDifference(
      {DeviceWith({10.1}, {10.9}), DeviceWith({9.7}, {11.6}),
       DeviceWith({10.4}, {10.2}), DeviceWith({10.0}, {11.1}),
       DeviceWith({9.9}, {10.7})});
  EXPECT_EQ(difference.method, Method::kAcrossDevices);
  ExpectAgreement(difference, {0.336749164809655, 4, 0.934965570315213,
                               0.0800545322508123});
}

TEST(StatsTest, WithNoSharedDeviceEachDeviceIsOneSample) {
  std::vector<DeviceSamples> devices;
  for (const double mean : {10.1, 9.7, 10.4, 10.0, 9.9}) {
    devices.push_back(DeviceWith({mean - 1, mean + 1}, {}));
  }
  for (const double mean : {10.9, 11.6, 10.2, 11.1}) {
    devices.push_back(DeviceWith({}, {mean}));
  }
  const Difference difference = EstimateDifference(devices);
  EXPECT_EQ(difference.method, Method::kUnpaired);
  ExpectAgreement(difference, kWelch);
}

TEST(StatsTest, HolmStopsAtTheFirstFailure) {
  EXPECT_EQ(HolmLevels({0.03, 0.001, 0.02, 0.04}, 0.05),
            (std::vector{0.05 / 3, 0.05 / 4, 0.05 / 3, 0.05 / 3}));
}

TEST(StatsTest, BenjaminiHochbergStepsUp) {
  // 0.03 misses its own bar of 0.025, and is found because 0.035 meets 0.0375.
  EXPECT_EQ(BenjaminiHochberg({0.035, 0.5, 0.001, 0.03}, 0.05),
            (std::vector{true, false, true, true}));
}

TEST(StatsTest, WeightedMediansEqualThoseOfRepeatedValues) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): meant to repeat.
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Weighted> values(2 + random() % 8);
    for (Weighted& one : values) {
      one = {static_cast<double>(random() % 9),
             static_cast<double>(1 + random() % 4)};
    }
    const auto repeated_median = [&](size_t skipped) {
      std::vector<double> repeated;
      for (size_t i = 0; i < values.size(); ++i) {
        if (i == skipped) continue;
        repeated.insert(repeated.end(), static_cast<size_t>(values[i].weight),
                        values[i].value);
      }
      return Median(repeated);
    };
    ASSERT_EQ(WeightedMedian(values), repeated_median(values.size()));
    const std::vector<double> others = WeightedMediansOfOthers(values);
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(others[i], repeated_median(i)) << "trial " << trial;
    }
  }
}

TEST(StatsTest, ALongLaunchKeepsItsMedian) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): meant to repeat.
  std::lognormal_distribution<double> time(0, 0.2);
  OperatorMedians medians;
  for (int run = 0; run < 5000; ++run) medians.Add({time(random)}, 1);
  EXPECT_NEAR(std::move(medians).Finish(1)[0], 1, 0.02);
}

}  // namespace
}  // namespace fleetprof
