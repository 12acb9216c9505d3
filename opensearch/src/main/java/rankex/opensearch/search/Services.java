package rankex.opensearch.search;

import rankex.opensearch.Counters;
import rankex.opensearch.deploy.Applications;
import rankex.opensearch.engine.Engine;
import rankex.opensearch.engine.Window;

/** What a search needs of its node. */
public record Services(
    Engine engine, Applications applications, Window.Pool windows, Counters counters) {}
