import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

/** Serves an Iceberg catalog to those who have the token. Arguments: HOST PORT FOLDER TOKEN. */
class RestCatalog {
  public static void main(String[] arguments) throws Exception {
    String folder = arguments[2];
    var settings = Map.of("uri", "jdbc:sqlite:" + folder + "/catalog.db", "warehouse", folder + "/warehouse",
        "jdbc.schema-version", "V1");
    var tables = CatalogUtil.loadCatalog("org.apache.iceberg.jdbc.JdbcCatalog", "tests", settings, new Configuration());
    var guarded = new RESTCatalogServlet(new RESTCatalogAdapter(tables)) {
      @Override
      protected void service(HttpServletRequest request, HttpServletResponse response)
          throws ServletException, IOException {
        if (("Bearer " + arguments[3]).equals(request.getHeader("Authorization"))) {
          super.service(request, response);
        } else {
          response.setStatus(HttpServletResponse.SC_UNAUTHORIZED);
        }
      }
    };
    var handler = new ServletContextHandler();
    handler.addServlet(new ServletHolder(guarded), "/*");
    var server = new Server(new InetSocketAddress(arguments[0], Integer.parseInt(arguments[1])));
    server.setHandler(handler);
    server.start();
  }
}
