#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/job.h"
#include "core/workers.h"

namespace tablepub {

// Who chose a column's type. It decides what a value that does not fit means.
enum class Choice : uint8_t {
  kSource,    // The source did, maybe by guessing: a misfit shows that the guess was wrong.
  kTarget,    // The target has it: a misfit, or a value in doubt such as 00501, is a bad row.
  kUser,      // --type gave it: that settles such doubts.
  kDeclared,  // The source declares it, so it is no guess.
};

// A column that the job wants from the source.
struct Wanted {
  size_t column = 0;
  Type type;
  Choice choice = Choice::kSource;
};

struct ReadPlan {
  std::vector<Wanted> columns;
  int64_t batch_bytes = 1 << 20;
  bool trust_guesses = false;  // For a preview: never throw GuessWrong.
};

// Takes a batch on a worker thread, and returns what is left to do in input order.
using Consumer = std::function<Finish(Batch)>;

class Source {
 public:
  virtual ~Source() = default;

  // A column without any value has Arrow's null type.
  virtual const Columns& columns() const = 0;
  // Whether the types hold for the whole input. Until then read may throw GuessWrong.
  virtual bool settled() const = 0;
  virtual void settle() = 0;
  // What to tell the user about the columns as they were read.
  virtual std::vector<std::string> notes(const ReadPlan& plan) const = 0;
  // How the input is read, as option names and values.
  virtual std::vector<Assignment> dialect() const = 0;
  // Each call starts at the first row. One that has settled types may allow just one.
  virtual void read(const ReadPlan& plan, const Consumer& consume) = 0;
  virtual bool can_read_again() const { return true; }
  // The local files that it reads.
  virtual std::vector<std::string> files() const = 0;
  virtual int64_t size() const = 0;
};

}  // namespace tablepub
