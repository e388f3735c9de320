#include "formats/text/gzip_stream.h"

#include <arrow/buffer.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>

namespace tablepub {
namespace {

class GzipStream : public arrow::io::InputStream {
 public:
  explicit GzipStream(std::shared_ptr<arrow::io::InputStream> file) : file_(std::move(file)) {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    state_.next_out = static_cast<uint8_t*>(out);
    state_.avail_out = static_cast<uint32_t>(std::min<int64_t>(size, INT32_MAX));
    while (state_.avail_out > 0) {
      // ISA-L needs each member's header in one piece.
      if (state_.avail_in < input_.size() / 2 && !file_ended_) {
        std::copy_n(state_.next_in, state_.avail_in, input_.data());
        state_.next_in = input_.data();
        ARROW_ASSIGN_OR_RAISE(const int64_t got,
                              file_->Read(input_.size() - state_.avail_in, input_.data() + state_.avail_in));
        state_.avail_in += got;
        file_ended_ = got == 0;
      }
      const bool at_end = state_.avail_in == 0;
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        if (at_end) break;
        if (*state_.next_in == 0) {
          // Tapes and some transfers pad a file with zeros.
          ++state_.next_in;
          --state_.avail_in;
          continue;
        }
        isal_inflate_reset(&state_);
        state_.crc_flag = ISAL_GZIP;
      }
      const uint32_t room = state_.avail_out;
      if (isal_inflate(&state_) != ISAL_DECOMP_OK) return arrow::Status::IOError("it is not valid gzip");
      if (at_end && state_.avail_out == room && state_.block_state != ISAL_BLOCK_FINISH)
        return arrow::Status::IOError("it ends too soon");
    }
    const int64_t got = state_.next_out - static_cast<uint8_t*>(out);
    position_ += got;
    return got;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(size));
    ARROW_ASSIGN_OR_RAISE(const int64_t got, Read(size, buffer->mutable_data()));
    return arrow::SliceBuffer(std::move(buffer), 0, got);
  }

  arrow::Status Close() override { return file_->Close(); }
  bool closed() const override { return file_->closed(); }
  arrow::Result<int64_t> Tell() const override { return position_; }

 private:
  std::shared_ptr<arrow::io::InputStream> file_;
  inflate_state state_{};
  std::array<uint8_t, 256 << 10> input_{};
  bool file_ended_ = false;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::InputStream> open_gzip(std::shared_ptr<arrow::io::InputStream> file) {
  return std::make_shared<GzipStream>(std::move(file));
}

}  // namespace tablepub
