// The input is a workbook's parts, one on each line. Checksums would keep the fuzzer out of a real archive.
#include "core/text.h"
#include "formats/zip/zip_layout.h"
#include "harness.h"

void tablepub::fuzz(std::string_view input) {
  std::vector<std::string> parts = split(input, '\n');
  parts.resize(4);
  ZipLayout zip;
  zip.add_small("_rels/.rels", R"(<R><R Type="officeDocument" Target="book"/></R>)");
  zip.add_small("_rels/book.rels", R"(<R><R Id="1" Type="worksheet" Target="sheet"/><R Type="styles" Target="styles"/>)"
                                   R"(<R Type="sharedStrings" Target="strings"/></R>)");
  zip.add_small("book", parts[0]);
  zip.add_small("styles", parts[1]);
  zip.add_small("strings", parts[2]);
  zip.start_last("sheet");
  read_as("xlsx", zip.head() + zip.tail({}, parts[3], ""));
}
