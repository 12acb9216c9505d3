package rankex.opensearch.deploy;

import java.io.IOException;
import java.util.Map;
import java.util.TreeMap;
import org.opensearch.action.ActionRequestValidationException;
import org.opensearch.action.support.clustermanager.AcknowledgedRequest;
import org.opensearch.core.action.ActionResponse;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.core.common.io.stream.StreamOutput;
import org.opensearch.core.xcontent.ToXContentObject;
import org.opensearch.core.xcontent.XContentBuilder;
import rankex.opensearch.Wire;

/** What the plugin's transport actions take and give. */
public final class Messages {
  private Messages() {}

  /** Each action reads the members that it needs. */
  public static final class Request extends AcknowledgedRequest<Request> {
    /** Of an application; null for all. */
    String name;

    /** Of one of its versions; 0 for none. */
    int number;

    Version version;
    Map<String, byte[]> files = Map.of();

    Request() {}

    Request(String name) {
      this.name = name;
    }

    Request(StreamInput in) throws IOException {
      super(in);
      Wire.checkFormat(in);
      name = in.readOptionalString();
      number = in.readInt();
      version = in.readOptionalWriteable(Version::read);
      files = new TreeMap<>(in.readMap(StreamInput::readString, StreamInput::readByteArray));
    }

    @Override
    public void writeTo(StreamOutput out) throws IOException {
      super.writeTo(out);
      Wire.writeFormat(out);
      out.writeOptionalString(name);
      out.writeInt(number);
      out.writeOptionalWriteable(version);
      out.writeMap(files, StreamOutput::writeString, StreamOutput::writeByteArray);
    }

    @Override
    public ActionRequestValidationException validate() {
      return null;
    }
  }

  /** A JSON object. */
  public static final class Response extends ActionResponse implements ToXContentObject {
    final Map<String, Object> body;

    Response(Map<String, Object> body) {
      this.body = body;
    }

    Response(StreamInput in) throws IOException {
      this(in.readMap());
    }

    @Override
    public void writeTo(StreamOutput out) throws IOException {
      out.writeMap(body);
    }

    @Override
    public XContentBuilder toXContent(XContentBuilder builder, Params params) throws IOException {
      return builder.map(body);
    }
  }
}
