// What goes with what, from NVIDIA's release notes. Installed tools are asked first; these tables
// serve for the rest, and what they lack is unknown.
#pragma once

#include <array>

namespace sundog::tools::doctor {

// The oldest toolkit and GPU that Sundog's device code is written for.
constexpr const char* kOldestCuda = "11.8";
constexpr int kOldestSm = 70;

struct Release {
  const char* cuda;
  const char* paired_driver;
  int newest_gcc;  // 0 if unknown
};

constexpr auto kReleases = std::to_array<Release>({
    {"10.1", "418.39", 8},     {"10.2", "440.33", 8},     {"11.0", "450.51.05", 9},
    {"11.1", "455.23", 10},    {"11.2", "460.27.03", 10}, {"11.3", "465.19.01", 10},
    {"11.4", "470.42.01", 11}, {"11.5", "495.29.05", 11}, {"11.6", "510.39.01", 11},
    {"11.7", "515.43.04", 11}, {"11.8", "520.61.05", 11}, {"12.0", "525.60.13", 12},
    {"12.1", "530.30.02", 12}, {"12.2", "535.54.03", 12}, {"12.3", "545.23.06", 12},
    {"12.4", "550.54.14", 13}, {"12.5", "555.42.02", 13}, {"12.6", "560.28.03", 13},
    {"12.8", "570.26", 14},    {"12.9", "575.51.03", 14}, {"13.0", "580.65.06", 15},
    {"13.1", "590.44.01", 0},  {"13.2", "595.45.04", 0},
});

// The first build of 11.4, by its release's name and by nvcc's, stops at gcc 10.
constexpr std::array<const char*, 2> kFirstBuildOf11_4 = {"11.4.0", "11.4.48"};

// The oldest driver that runs the programs of any release of a major version.
struct Floor {
  int cuda;
  const char* driver;
};

constexpr auto kFloors = std::to_array<Floor>({{11, "450.80.02"}, {12, "525.60.13"}, {13, "580"}});

// The toolkits that build for an architecture. The list is complete up to kArchitecturesAsOf.
struct Support {
  const char* sm;
  const char* first;
  const char* last = nullptr;
};

constexpr const char* kArchitecturesAsOf = "13.0";
constexpr auto kSupport = std::to_array<Support>({
    {"30", "10.1", "10.2"}, {"32", "10.1", "10.2"}, {"35", "10.1", "11.8"},  {"37", "10.1", "11.8"},
    {"50", "10.1", "12.9"}, {"52", "10.1", "12.9"}, {"53", "10.1", "12.9"},  {"60", "10.1", "12.9"},
    {"61", "10.1", "12.9"}, {"62", "10.1", "12.9"}, {"70", "10.1", "12.9"},  {"72", "10.1", "12.9"},
    {"75", "10.1"},         {"80", "11.0"},         {"86", "11.1"},          {"87", "11.4"},
    {"88", "13.0"},         {"89", "11.8"},         {"90", "11.8"},          {"90a", "12.0"},
    {"100", "12.8"},        {"100a", "12.8"},       {"101", "12.8", "12.9"}, {"103", "12.9"},
    {"110", "13.0"},        {"120", "12.8"},        {"120a", "12.8"},        {"121", "12.9"},
});

// A pattern for fnmatch, which sees a GPU's name in lower case, with a space at each end and in
// place of each hyphen. Some are families, for the "Product Architecture" of `nvidia-smi -q`.
struct Model {
  const char* pattern;
  int sm;
};

constexpr auto kModels = std::to_array<Model>({
    {"* k80 *", 37},          {"* m60 *", 52},
    {"* p100 *", 60},         {"* p40 *", 61},
    {"* p4 *", 61},           {"* gtx 10[5-8]0 *", 61},
    {"* v100*", 70},          {"* titan v *", 70},
    {"* volta *", 70},        {"* t4 *", 75},
    {"* quadro rtx *", 75},   {"* titan rtx *", 75},
    {"* turing *", 75},       {"* gtx 16[3-6]0 *", 75},
    {"* rtx 20[6-8]0 *", 75}, {"* a[18]00 *", 80},
    {"* a30 *", 80},          {"* a[14]0 *", 86},
    {"* a10g *", 86},         {"* a16 *", 86},
    {"* a2 *", 86},           {"* rtx a[2-6][05]00 *", 86},
    {"* rtx 30[5-9]0 *", 86}, {"* l[24] *", 89},
    {"* l20 *", 89},          {"* l40*", 89},
    {"* rtx 40[5-9]0*", 89},  {"* ada *", 89},
    {"* h[128]00 *", 90},     {"* h20 *", 90},
    {"* gh200 *", 90},        {"* hopper *", 90},
    {"* b[12]00 *", 100},     {"* gb200 *", 100},
    {"* b300 *", 103},        {"* gb300 *", 103},
    {"* thor *", 110},        {"* rtx 50[5-9]0 *", 120},
    {"* rtx pro *", 120},     {"* gb10 *", 121},
});

}  // namespace sundog::tools::doctor
