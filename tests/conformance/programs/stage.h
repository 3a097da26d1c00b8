// The symmetric memory on which names are tried, and a model of it.
#pragma once

#include <array>
#include <initializer_list>

#include "meaning.h"

namespace checks {

// One PE's stage, byte for byte. Whatever a call should not touch is compared too.
struct Image {
  static constexpr std::size_t kMaxPes = 4;
  static constexpr std::size_t kCount = 77;  // elements in a transfer, or in a collective's part

  // Offsets. The buffers are aligned for their widest elements, and no more.
  static constexpr std::size_t kSignal = 8;
  static constexpr std::size_t kDest = 48;
  static constexpr std::size_t kSource = kDest + kMaxPes * kCount * 8 + 64;
  static constexpr std::size_t kBytes = 2 * kSource;

  // Noise that differs with both arguments.
  Image(std::uint64_t round, int pe);

  Word read(std::size_t at, std::size_t width) const;
  void write(std::size_t at, std::size_t width, Word bits);
  void copy(std::size_t to, const Image& source, std::size_t from, std::size_t length);

  std::array<unsigned char, kBytes> bytes;
};

// Converts any argument of the API.
struct Argument {
  template <class T>
  Argument(T value) : word(same_bytes<Word>(value)) {}

  Word word;
};

inline int right() { return (me() + 1) % pes(); }
inline int left() { return (me() + pes() - 1) % pes(); }

// Long enough for the other PEs to get ahead.
void fall_behind();

class Stage {
 public:
  // Collective, as are open() and close().
  Stage();
  ~Stage();

  // Begins a round, and gives each PE's image for it, by PE.
  std::vector<Image> new_images();
  Word draw() { return mix(round_, ++draws_); }  // the same on every PE

  void open(const Image& mine) const;
  void close(const Image& expected) const;

  // These involve no other PE.
  void load(const Image& mine) const;
  void require(const Image& expected) const;

  char* at(std::size_t offset) const { return memory_.get() + offset; }

  // All PEs in reverse order, so that a call which ignores its team shows.
  nvshmem_team_t team() const { return team_; }
  static int pe_of(int rank) { return pes() - 1 - rank; }

  // Private arrays that the host and kernels can both use.
  struct Arrays {
    Word values[8];
    std::size_t indices[8];
    int status[8];
    char text[NVSHMEM_MAX_NAME_LEN];
  };
  Arrays& arrays() const { return *arrays_; }

 private:
  Symmetric<char> memory_{Image::kBytes};
  Arrays* arrays_;
  nvshmem_team_t team_ = NVSHMEM_TEAM_INVALID;
  std::uint64_t round_ = 0;
  std::uint64_t draws_ = 0;
};

// Adds the stream if the name takes one, and returns when the call has too.
Word call(const Name& name, std::initializer_list<Argument> arguments);

// Each checks a name's type and data if it is of their families, and says whether it is.
bool check_transfer(Stage& stage, const Meaning& meaning);
bool check_atomic(Stage& stage, const Meaning& meaning);
bool check_wait(Stage& stage, const Meaning& meaning);
bool check_collective(Stage& stage, const Meaning& meaning);
bool check_query(Stage& stage, const Meaning& meaning);

// PE 0 prints "called NAME" for each. global_exit is left out, since it ends the job.
void check_names(const std::vector<Name>& names);
void exit_through_table(const std::vector<Name>& names, int status);

}  // namespace checks
