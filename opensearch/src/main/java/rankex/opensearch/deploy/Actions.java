package rankex.opensearch.deploy;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.opensearch.action.ActionRunnable;
import org.opensearch.action.ActionType;
import org.opensearch.action.support.ActionFilters;
import org.opensearch.action.support.HandledTransportAction;
import org.opensearch.common.inject.Inject;
import org.opensearch.core.action.ActionListener;
import org.opensearch.plugins.ActionPlugin.ActionHandler;
import org.opensearch.tasks.Task;
import org.opensearch.transport.TransportService;
import rankex.opensearch.deploy.Messages.Request;
import rankex.opensearch.deploy.Messages.Response;

/** A transport action for each route. Their names are the permissions that a role can be given. */
public final class Actions {
  static final ActionType<Response> DEPLOY = type("cluster:admin/rankex/deploy");
  static final ActionType<Response> ROLL_BACK = type("cluster:admin/rankex/rollback");
  static final ActionType<Response> DELETE = type("cluster:admin/rankex/delete");
  static final ActionType<Response> LIST = type("cluster:monitor/rankex/list");
  static final ActionType<Response> STATS = type("cluster:monitor/rankex/stats");

  private Actions() {}

  public static List<ActionHandler<?, ?>> handlers() {
    return List.of(
        new ActionHandler<>(DEPLOY, Deploy.class),
        new ActionHandler<>(ROLL_BACK, RollBack.class),
        new ActionHandler<>(DELETE, Delete.class),
        new ActionHandler<>(LIST, ListAll.class),
        new ActionHandler<>(STATS, Stats.class),
        new ActionHandler<>(ChangeCatalogAction.TYPE, ChangeCatalogAction.class));
  }

  private static ActionType<Response> type(String name) {
    return new ActionType<>(name, Response::new);
  }

  /** Does its work on a thread that may block. */
  abstract static class Blocking extends HandledTransportAction<Request, Response> {
    private final TransportService transport;
    private final Function<Request, Map<String, Object>> work;

    Blocking(
        ActionType<Response> type,
        TransportService transport,
        ActionFilters filters,
        Function<Request, Map<String, Object>> work) {
      super(type.name(), transport, filters, Request::new);
      this.transport = transport;
      this.work = work;
    }

    @Override
    protected void doExecute(Task task, Request request, ActionListener<Response> listener) {
      transport
          .getThreadPool()
          .generic()
          .execute(ActionRunnable.supply(listener, () -> new Response(work.apply(request))));
    }
  }

  // OpenSearch wants a class for each.

  public static final class Deploy extends Blocking {
    @Inject
    public Deploy(TransportService transport, ActionFilters filters, Deployments deployments) {
      super(DEPLOY, transport, filters, deployments::deploy);
    }
  }

  public static final class RollBack extends Blocking {
    @Inject
    public RollBack(TransportService transport, ActionFilters filters, Deployments deployments) {
      super(ROLL_BACK, transport, filters, deployments::rollBack);
    }
  }

  public static final class Delete extends Blocking {
    @Inject
    public Delete(TransportService transport, ActionFilters filters, Deployments deployments) {
      super(DELETE, transport, filters, deployments::delete);
    }
  }

  public static final class ListAll extends Blocking {
    @Inject
    public ListAll(TransportService transport, ActionFilters filters, Deployments deployments) {
      super(LIST, transport, filters, deployments::list);
    }
  }

  public static final class Stats extends Blocking {
    @Inject
    public Stats(TransportService transport, ActionFilters filters, Deployments deployments) {
      super(STATS, transport, filters, request -> deployments.stats());
    }
  }
}
