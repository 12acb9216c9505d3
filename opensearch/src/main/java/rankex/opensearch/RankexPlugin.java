package rankex.opensearch;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.opensearch.action.support.ActionFilter;
import org.opensearch.cluster.NamedDiff;
import org.opensearch.cluster.metadata.IndexNameExpressionResolver;
import org.opensearch.cluster.metadata.Metadata;
import org.opensearch.cluster.node.DiscoveryNodes;
import org.opensearch.cluster.service.ClusterService;
import org.opensearch.common.inject.Module;
import org.opensearch.common.settings.ClusterSettings;
import org.opensearch.common.settings.IndexScopedSettings;
import org.opensearch.common.settings.Setting;
import org.opensearch.common.settings.Settings;
import org.opensearch.common.settings.SettingsFilter;
import org.opensearch.common.unit.TimeValue;
import org.opensearch.common.util.concurrent.OpenSearchExecutors;
import org.opensearch.common.util.concurrent.ThreadContext;
import org.opensearch.core.ParseField;
import org.opensearch.core.common.breaker.CircuitBreaker;
import org.opensearch.core.common.io.stream.NamedWriteableRegistry;
import org.opensearch.core.xcontent.NamedXContentRegistry;
import org.opensearch.env.Environment;
import org.opensearch.env.NodeEnvironment;
import org.opensearch.index.IndexModule;
import org.opensearch.index.mapper.Mapper;
import org.opensearch.indices.SystemIndexDescriptor;
import org.opensearch.indices.breaker.BreakerSettings;
import org.opensearch.plugins.CircuitBreakerPlugin;
import org.opensearch.plugins.MapperPlugin;
import org.opensearch.plugins.NetworkPlugin;
import org.opensearch.plugins.Plugin;
import org.opensearch.plugins.SearchPlugin;
import org.opensearch.plugins.SystemIndexPlugin;
import org.opensearch.repositories.RepositoriesService;
import org.opensearch.rest.RestController;
import org.opensearch.rest.RestHandler;
import org.opensearch.script.ScriptService;
import org.opensearch.search.fetch.FetchSubPhase;
import org.opensearch.threadpool.ExecutorBuilder;
import org.opensearch.threadpool.FixedExecutorBuilder;
import org.opensearch.threadpool.ThreadPool;
import org.opensearch.transport.TransportInterceptor;
import org.opensearch.transport.client.Client;
import org.opensearch.watcher.ResourceWatcherService;
import rankex.opensearch.deploy.Actions;
import rankex.opensearch.deploy.Applications;
import rankex.opensearch.deploy.Catalog;
import rankex.opensearch.deploy.ChangeCatalogAction;
import rankex.opensearch.deploy.FileStore;
import rankex.opensearch.deploy.Nodes;
import rankex.opensearch.deploy.Routes;
import rankex.opensearch.engine.Engine;
import rankex.opensearch.engine.Window;
import rankex.opensearch.field.ScrollSource;
import rankex.opensearch.field.TensorFieldMapper;
import rankex.opensearch.field.UpdateGuard;
import rankex.opensearch.search.Coordinator;
import rankex.opensearch.search.FeatureTemplates;
import rankex.opensearch.search.RankexRescorerBuilder;
import rankex.opensearch.search.Services;
import rankex.opensearch.search.ShardListener;
import rankex.opensearch.search.ShardWarnings;

/** Plugs the parts into OpenSearch. docs/opensearch.md is the manual. */
public final class RankexPlugin extends Plugin
    implements CircuitBreakerPlugin, MapperPlugin, NetworkPlugin, SearchPlugin, SystemIndexPlugin {
  /** Of the circuit breaker, and of the thread pool. */
  private static final String NAME = "rankex";

  private final Engine engine;
  private Services services;
  private ShardWarnings warnings;
  private List<ActionFilter> filters;

  public RankexPlugin(Settings settings) {
    engine = new Engine(settings);
  }

  @Override
  public Collection<Object> createComponents(
      Client client,
      ClusterService cluster,
      ThreadPool threads,
      ResourceWatcherService watcher,
      ScriptService scripts,
      NamedXContentRegistry xContent,
      Environment environment,
      NodeEnvironment nodeEnvironment,
      NamedWriteableRegistry writeables,
      IndexNameExpressionResolver resolver,
      Supplier<RepositoriesService> repositories) {
    Counters counters = new Counters();
    FileStore store = new FileStore(client, cluster);
    Applications applications = new Applications(engine, store, counters);
    cluster.addListener(applications);
    threads.scheduleWithFixedDelay(
        applications::dropIdle, TimeValue.timeValueSeconds(10), ThreadPool.Names.GENERIC);
    services = new Services(engine, applications, new Window.Pool(engine), counters);
    warnings = new ShardWarnings(threads.getThreadContext());
    FeatureTemplates templates = new FeatureTemplates(scripts, xContent);
    filters =
        List.of(
            new Coordinator(services, cluster::state, threads.executor(NAME), templates, warnings),
            new UpdateGuard(cluster::state, resolver));
    return List.of(engine, counters, store, applications);
  }

  @Override
  public Collection<Module> createGuiceModules() {
    return List.of(binder -> binder.bind(Nodes.class).asEagerSingleton());
  }

  @Override
  public BreakerSettings getCircuitBreaker(Settings settings) {
    long limit = Runtime.getRuntime().maxMemory() / 2;
    return BreakerSettings.updateFromSettings(
        new BreakerSettings(
            NAME, limit, 1, CircuitBreaker.Type.MEMORY, CircuitBreaker.Durability.TRANSIENT),
        settings);
  }

  @Override
  public void setCircuitBreaker(CircuitBreaker breaker) {
    engine.setBreaker(breaker);
  }

  @Override
  public List<ExecutorBuilder<?>> getExecutorBuilders(Settings settings) {
    int size = OpenSearchExecutors.allocatedProcessors(settings);
    return List.of(new FixedExecutorBuilder(settings, NAME, size, 1000, "thread_pool." + NAME));
  }

  @Override
  public List<Setting<?>> getSettings() {
    List<Setting<?>> settings = new ArrayList<>(Engine.LIMITS);
    settings.add(ChangeCatalogAction.KEPT_VERSIONS);
    return settings;
  }

  @Override
  public Map<String, Mapper.TypeParser> getMappers() {
    return Map.of(TensorFieldMapper.CONTENT_TYPE, TensorFieldMapper.parser(engine));
  }

  @Override
  public List<RescorerSpec<?>> getRescorers() {
    return List.of(
        new RescorerSpec<>(
            RankexRescorerBuilder.NAME,
            in -> new RankexRescorerBuilder(services, in),
            parser -> RankexRescorerBuilder.parse(services, parser)));
  }

  @Override
  public void onIndexModule(IndexModule index) {
    index.addSearchOperationListener(new ShardListener());
    index.addSearchOperationListener(ScrollSource.LISTENER);
  }

  @Override
  public List<FetchSubPhase> getFetchSubPhases(FetchPhaseConstructionContext context) {
    return List.of(new ScrollSource(engine));
  }

  @Override
  public List<ActionFilter> getActionFilters() {
    return filters;
  }

  @Override
  public List<TransportInterceptor> getTransportInterceptors(
      NamedWriteableRegistry writeables, ThreadContext context) {
    return List.of(warnings);
  }

  @Override
  public List<ActionHandler<?, ?>> getActions() {
    return Actions.handlers();
  }

  @Override
  public List<RestHandler> getRestHandlers(
      Settings settings,
      RestController controller,
      ClusterSettings clusterSettings,
      IndexScopedSettings indexSettings,
      SettingsFilter filter,
      IndexNameExpressionResolver resolver,
      Supplier<DiscoveryNodes> nodes) {
    return Routes.all();
  }

  @Override
  public Collection<SystemIndexDescriptor> getSystemIndexDescriptors(Settings settings) {
    return List.of(new SystemIndexDescriptor(FileStore.INDEX, "The files of rankex applications"));
  }

  @Override
  public List<NamedWriteableRegistry.Entry> getNamedWriteables() {
    return List.of(
        new NamedWriteableRegistry.Entry(
            Metadata.Custom.class, Catalog.TYPE, in -> Catalog.fromMap(in.readMap())),
        new NamedWriteableRegistry.Entry(NamedDiff.class, Catalog.TYPE, Catalog::readDiff));
  }

  @Override
  public List<NamedXContentRegistry.Entry> getNamedXContent() {
    return List.of(
        new NamedXContentRegistry.Entry(
            Metadata.Custom.class,
            new ParseField(Catalog.TYPE),
            parser -> Catalog.fromMap(parser.map())));
  }
}
