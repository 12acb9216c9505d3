package rankex.opensearch.deploy;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.Logger;
import org.opensearch.cluster.service.ClusterService;
import org.opensearch.common.inject.Inject;
import org.opensearch.transport.client.Client;
import rankex.opensearch.Json;
import rankex.opensearch.deploy.Messages.Request;
import rankex.opensearch.engine.Application;
import rankex.opensearch.engine.Engine;

/** The work behind the routes. Every call blocks, and gives the body of the answer. */
public final class Deployments {
  private static final Logger LOGGER = LogManager.getLogger(Deployments.class);
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,99}");

  private final Client client;
  private final ClusterService cluster;
  private final Engine engine;
  private final FileStore store;
  private final Applications applications;
  private final Nodes nodes;

  @Inject
  public Deployments(
      Client client,
      ClusterService cluster,
      Engine engine,
      FileStore store,
      Applications applications,
      Nodes nodes) {
    this.client = client;
    this.cluster = cluster;
    this.engine = engine;
    this.store = store;
    this.applications = applications;
    this.nodes = nodes;
  }

  /** Searches see the new version only once it is stored and every node has compiled it. */
  Map<String, Object> deploy(Request request) {
    if (!NAME.matcher(request.name).matches()) {
      throw new IllegalArgumentException(
          "an application's name is up to 100 letters, digits, '_', '.' and '-', and starts with a letter or a digit; ["
              + request.name
              + "] is not");
    }
    Request change = new Request(request.name);
    List<Map<String, Object>> profiles;
    try (Application application = Application.load(engine, request.files)) {
      profiles = application.compileAll();
      change.version =
          FileStore.plan(
              request.files,
              profiles.stream().map(profile -> (String) profile.get("name")).toList());
      applications.adopt(change.version, application);
    }
    try {
      store.write(change.version, request.files);
      nodes.load(change.version);
    } catch (RuntimeException e) {
      discard(change.version);
      throw e;
    }
    // A change that fails may yet have been made, so from here on the files stay.
    Map<String, Object> answer = change(change);
    answer.put("profiles", profiles);
    return answer;
  }

  Map<String, Object> rollBack(Request request) {
    Catalog catalog = Catalog.of(cluster.state());
    Version version =
        request.number == 0
            ? catalog.previous(request.name)
            : catalog.version(request.name, request.number);
    nodes.load(version);
    Request change = new Request(request.name);
    change.number = version.number();
    return change(change);
  }

  Map<String, Object> delete(Request request) {
    return change(new Request(request.name));
  }

  Map<String, Object> list(Request request) {
    Catalog catalog = Catalog.of(cluster.state());
    return Map.of(
        "applications",
        request.name == null
            ? catalog.describe()
            : Map.of(request.name, catalog.entry(request.name).toMap()));
  }

  Map<String, Object> stats() {
    return Map.of("nodes", nodes.stats());
  }

  private Map<String, Object> change(Request change) {
    Map<String, Object> result =
        store.await(() -> client.execute(ChangeCatalogAction.TYPE, change)).body;
    Json.objects(result.get("removed")).stream().map(Version::fromMap).forEach(this::discard);
    Map<String, Object> answer = new LinkedHashMap<>();
    answer.put("acknowledged", result.get("acknowledged"));
    answer.put("application", change.name);
    if (!result.get("active").equals(0)) {
      answer.put("version", result.get("active"));
    }
    return answer;
  }

  private void discard(Version version) {
    applications.forget(version);
    try {
      store.delete(version);
    } catch (RuntimeException e) {
      LOGGER.warn("the unused documents [" + version.id() + "/*] stay in " + FileStore.INDEX, e);
    }
  }
}
