#include "storage/s3/location.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace fleetprof::s3 {
namespace {

// The first of the variables that is set. A secret that was saved to a file
// often ends in a newline.
std::string Variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') {
      return std::string(absl::StripAsciiWhitespace(value));
    }
  }
  return "";
}

// Such a name is the same in a URL and in its signature.
bool IsPlain(absl::string_view name) {
  return name != "." && name != ".." &&
         std::all_of(name.begin(), name.end(), [](char c) {
           return absl::ascii_isalnum(c) || absl::StrContains("._-", c);
         });
}

absl::StatusOr<std::string> BucketUrl(const std::string& bucket,
                                      const std::string& region) {
  const std::string given =
      Variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (given.empty()) {
    // Amazon's certificates do not cover a bucket's name that has dots.
    const std::string host = "s3." + region + ".amazonaws.com/";
    return absl::StrContains(bucket, '.') ? "https://" + host + bucket + "/"
                                          : "https://" + bucket + "." + host;
  }
  if ((!absl::StartsWithIgnoreCase(given, "http://") &&
       !absl::StartsWithIgnoreCase(given, "https://")) ||
      given.find_first_of("@?#") != std::string::npos) {
    return Invalid(
        "AWS_ENDPOINT_URL must look like https://HOST or http://HOST:PORT");
  }
  return absl::StrCat(absl::StripSuffix(given, "/"), "/", bucket, "/");
}

}  // namespace

absl::StatusOr<Location> Location::From(const std::string& url) {
  const std::vector<std::string> parts =
      absl::StrSplit(url, '/', absl::SkipEmpty());
  if (!absl::StartsWithIgnoreCase(url, "s3://") || parts.size() < 2 ||
      !std::all_of(parts.begin() + 1, parts.end(), IsPlain)) {
    return Invalid(
        "the place for blobs must look like s3://bucket/prefix, with letters, "
        "digits, '.', '_' and '-' in each name");
  }
  Location location = {.region = Variable({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                       .key_id = Variable({"AWS_ACCESS_KEY_ID"}),
                       .secret = Variable({"AWS_SECRET_ACCESS_KEY"}),
                       .session_token = Variable({"AWS_SESSION_TOKEN"}),
                       .ca_bundle = Variable({"AWS_CA_BUNDLE"})};
  if (location.key_id.empty() || location.secret.empty()) {
    return Invalid(url, " needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  if (location.region.empty()) location.region = "us-east-1";
  if (!IsPlain(location.region)) return Invalid("AWS_REGION is not a region");
  for (size_t i = 2; i < parts.size(); ++i) location.prefix += parts[i] + "/";
  ASSIGN_OR_RETURN(location.bucket_url, BucketUrl(parts[1], location.region));
  location.name = absl::StrCat(url, " at ", location.bucket_url);
  return location;
}

}  // namespace fleetprof::s3
