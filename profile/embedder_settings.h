// What a component of services.xml means for the embedder that it declares.

#ifndef RANKEX_PROFILE_EMBEDDER_SETTINGS_H_
#define RANKEX_PROFILE_EMBEDDER_SETTINGS_H_

#include <optional>
#include <string>

#include "base/memory.h"
#include "model/text/embedder.h"
#include "search/schema/application.h"
#include "search/schema/components.h"

namespace rankex {

// Reads the tokenizer, whose memory it adds to `charge`. The options refer to `application`, from
// which they import the model.
absl::StatusOr<EmbedderOptions> ReadEmbedderOptions(const Component& component,
                                                    const Application& application,
                                                    MemoryCharge& charge);

// A warning if the tokenizer's own length wins over the component's max-tokens.
std::optional<std::string> DoubtMaxTokens(const Component& component,
                                          const Application& application);

}  // namespace rankex

#endif  // RANKEX_PROFILE_EMBEDDER_SETTINGS_H_
