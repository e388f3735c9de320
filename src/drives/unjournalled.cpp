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
  Rehearsal(bool exchanges_folders, std::function<void(const std::string&)> on_file)
      : exchanges_folders_(exchanges_folders), on_file_(std::move(on_file)) {}

  std::string new_file(const std::string& path) override {
    on_file_(path);
    return {};
  }
  void append(const std::string& /*file*/, std::string_view /*bytes*/) override {}
  void discard_files() override {}
  Guarantee prepare(const Changes& changes) override {
    const size_t steps = changes.folders.empty() || !exchanges_folders_ ? changes.puts.size() + changes.removals.size()
                                                                        : changes.folders.size();
    return steps > 1 ? Guarantee::kRecoverable : Guarantee::kAtomic;
  }
  void commit() override { fail("a dry run cannot commit."); }

 private:
  bool exchanges_folders_;
  std::function<void(const std::string&)> on_file_;
};

class StreamWorkspace : public Workspace {
 public:
  StreamWorkspace(std::string path, Context& context) : path_(std::move(path)), context_(context) {}

  std::string new_file(const std::string& /*path*/) override {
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

std::unique_ptr<Workspace> make_rehearsal(const Drive& drive, std::function<void(const std::string&)> on_file) {
  return std::make_unique<Rehearsal>(drive.traits().exchanges_folders, std::move(on_file));
}

std::unique_ptr<Workspace> make_stream_workspace(const std::string& path, Context& context) {
  return std::make_unique<StreamWorkspace>(path, context);
}

}  // namespace tablepub
