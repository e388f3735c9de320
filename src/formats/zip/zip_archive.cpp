#include "formats/zip/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <mutex>

#include "core/text.h"
#include "formats/limits.h"

namespace tablepub {
namespace {

using File = std::shared_ptr<arrow::io::RandomAccessFile>;

// The members share one directory, since there may be thousands. The file is open only while one of them is.
class Archive {
 public:
  explicit Archive(InputFile input) : input_(std::move(input)) {
    const File file = hold();
    zip_error_init(&error_);
    zip_source_t* source = zip_source_function_create(&serve, this, &error_);
    zip_error_t why;
    zip_error_init(&why);
    zip = zip_open_from_source(source, ZIP_RDONLY, &why);
    const std::string reason = zip_error_strerror(&why);
    zip_error_fini(&why);
    if (zip != nullptr) return;
    zip_source_free(source);
    if (failure) std::rethrow_exception(failure);
    fail("{} is cut off, damaged or no zip archive ({}).", input_.name, reason);
  }
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive() { zip_discard(zip); }

  File hold() {
    File file = file_.lock();
    if (!file) file_ = file = input_.open();
    return file;
  }

  std::mutex mutex;
  zip_t* zip = nullptr;
  std::exception_ptr failure;  // Of a read. It must not pass through the library.

 private:
  static zip_int64_t serve(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& own = *static_cast<Archive*>(self);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_TELL: return own.position_;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&own.error_, data, size);
      case ZIP_SOURCE_READ:
        try {
          const int64_t got =
              unwrap(own.file_.lock()->ReadAt(own.position_, static_cast<int64_t>(size), data), own.input_.name);
          own.position_ += got;
          return got;
        } catch (...) {
          own.failure = std::current_exception();
          zip_error_set(&own.error_, ZIP_ER_READ, 0);
          return -1;
        }
      case ZIP_SOURCE_SEEK: {
        const int64_t to = zip_source_seek_compute_offset(own.position_, own.input_.size, data, size, &own.error_);
        if (to >= 0) own.position_ = to;
        return to < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_STAT: {
        auto* facts = static_cast<zip_stat_t*>(data);
        facts->valid = ZIP_STAT_SIZE;
        facts->size = own.input_.size;
        return sizeof *facts;
      }
      default: return 0;
    }
  }

  InputFile input_;
  std::weak_ptr<arrow::io::RandomAccessFile> file_;
  int64_t position_ = 0;
  zip_error_t error_{};
};

class Member : public SeekableFile {
 public:
  Member(std::shared_ptr<Archive> archive, uint64_t index, int64_t size)
      : SeekableFile(size), archive_(std::move(archive)), index_(index) {
    const std::scoped_lock lock(archive_->mutex);
    file_ = archive_->hold();
  }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() override {
    const std::scoped_lock lock(archive_->mutex);
    stream_.reset();
  }

 private:
  arrow::Result<int64_t> read_at(int64_t position, std::span<char> out) override {
    const std::scoped_lock lock(archive_->mutex);
    if (!stream_ || position < inflated_) {
      inflated_ = 0;
      stream_.reset(zip_fopen_index(archive_->zip, index_, 0));
      if (!stream_) return failure(zip_strerror(archive_->zip));
    }
    for (std::string skipped; inflated_ < std::min(position, size_);) {
      skipped.resize(std::min<int64_t>(position - inflated_, 1 << 20));
      ARROW_RETURN_NOT_OK(inflate(std::ssize(skipped), skipped.data()));
    }
    return inflate(std::ssize(out), out.data());
  }

  arrow::Status failure(const char* why) const {
    if (archive_->failure) std::rethrow_exception(archive_->failure);
    return arrow::Status::IOError("the archive is damaged (", why, ").");
  }

  // The library checks the sum only when asked for more than there is, and reports a failure one call late.
  arrow::Result<int64_t> inflate(int64_t size, void* out) {
    const int64_t wanted = std::min(size, size_ - inflated_);
    const int64_t got = zip_fread(stream_.get(), out, wanted);
    inflated_ += std::max<int64_t>(got, 0);
    char beyond = 0;
    if (got == wanted && (inflated_ < size_ || zip_fread(stream_.get(), &beyond, 1) == 0)) return got;
    zip_error_t* error = zip_file_get_error(stream_.get());
    return failure(zip_error_code_zip(error) == ZIP_ER_OK ? "a file's size is wrong" : zip_error_strerror(error));
  }

  std::shared_ptr<Archive> archive_;
  File file_;
  uint64_t index_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> stream_{nullptr, zip_fclose};
  int64_t inflated_ = 0;
};

}  // namespace

std::vector<ZipMember> list_zip(const InputFile& input) {
  const auto archive = std::make_shared<Archive>(input);
  std::vector<ZipMember> members;
  uint64_t packed = 0;
  int64_t expanded = 0;
  for (int64_t index = 0; index < zip_get_num_entries(archive->zip, 0); ++index) {
    zip_stat_t facts;
    if (zip_stat_index(archive->zip, index, 0, &facts) != 0)
      fail("{} is damaged: {}.", input.name, zip_strerror(archive->zip));
    const std::string path = replace_all(facts.name, "\\", "/");
    if (path.ends_with('/')) continue;
    if (facts.encryption_method != ZIP_EM_NONE) fail("{} is protected by a password. Unpack it first.", input.name);
    if (zip_compression_method_supported(facts.comp_method, 0) == 0)
      fail("{} is compressed with zip method {}, which tablepub does not know. Unpack it first.", input.name,
           facts.comp_method);
    packed += std::min<uint64_t>(facts.comp_size, input.size);
    if (std::cmp_greater(packed, input.size)) fail("{} is damaged: its files overlap.", input.name);
    const auto size = static_cast<int64_t>(std::min<uint64_t>(facts.size, INT64_MAX / 2));
    expanded += size;
    check_expansion(input.name, input.size, expanded);
    members.push_back({path, {input.name + '/' + printable(path, SIZE_MAX), size, [archive, index, size] {
                                return std::make_shared<Member>(archive, index, size);
                              }}});
  }
  return members;
}

}  // namespace tablepub
