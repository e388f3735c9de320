// Workspaces for destinations that have nothing to lock or recover.
#include <fcntl.h>
#include <unistd.h>

#include "core/error.h"
#include "drives/drive.h"
#include "drives/local/file.h"

namespace tablepub {
namespace {

class Rehearsal : public Workspace {
 public:
  std::string new_file() override { return {}; }
  void append(const std::string& /*file*/, std::string_view /*bytes*/) override {}
  void discard_files() override {}
  Guarantee prepare(const Changes& changes) override {
    const size_t steps =
        changes.folders.empty() ? changes.puts.size() + changes.removals.size() : changes.folders.size();
    return steps > 1 ? Guarantee::kRecoverable : Guarantee::kAtomic;
  }
  void commit() override { fail("a dry run cannot commit."); }
};

class StreamWorkspace : public Workspace {
 public:
  StreamWorkspace(std::string path, Context& context) : path_(std::move(path)), context_(context) {}

  std::string new_file() override {
    spool_ = File::temporary(context_.temp_dir());
    return {};
  }
  void append(const std::string& /*file*/, std::string_view bytes) override { spool_.write(bytes); }
  void discard_files() override {}
  Guarantee prepare(const Changes& /*changes*/) override { return Guarantee::kAtomic; }

  void commit() override {
    const File out =
        path_ == "-" ? File::duplicate(STDOUT_FILENO, "standard output") : File(path_, O_WRONLY | O_APPEND);
    std::string block(1 << 20, '\0');
    try {
      int64_t at = 0;
      while (const size_t size = spool_.read_at(at, block)) {
        at += static_cast<int64_t>(size);
        out.write(std::string_view(block).substr(0, size));
      }
    } catch (const Error& error) {
      throw Error(Error::Kind::kPartial,
                  fmt::format("{}. Its reader has only part of the rows; run the job again.", error.what()));
    }
  }

 private:
  std::string path_;
  Context& context_;
  File spool_;
};

}  // namespace

std::unique_ptr<Workspace> make_rehearsal() { return std::make_unique<Rehearsal>(); }

std::unique_ptr<Workspace> make_stream_workspace(const std::string& path, Context& context) {
  return std::make_unique<StreamWorkspace>(path, context);
}

}  // namespace tablepub
