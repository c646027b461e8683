import nbclient
import nbformat
import pytest


@pytest.mark.slow
def test_views_and_results_in_a_real_kernel(news_store, tmp_path):
    shown = {
        f"import palm, pitstore; store = pitstore.open({str(tmp_path / 'new.duckdb')!r}); store": "new.duckdb, XNYS",
        f"store = pitstore.open({str(news_store.path)!r}); view = store.asof('2020-11-30'); view": "as of 2020-11-30",
        "view.status()": "360 returns for 12 tickers",
        "view.sql('select count(*) as n from articles')": "<td>360</td>",
        "palm.score(view, 'tiny', after='2020-11-20')": "open-close",
        "palm.fit(view, 'words', head='ridge', name='counts')": "counts: a head on words, with the cutoff 2020-11-30",
        "palm.leaderboard(view)": "deflated Sharpe",
        "store.audit()": "PASSED",
    }
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, shown)))
    nbclient.NotebookClient(notebook, kernel_name="python3", resources={"metadata": {"path": str(tmp_path)}}).execute()
    for cell in notebook.cells:
        [result] = [output for output in cell.outputs if output.output_type == "execute_result"]
        assert shown[cell.source] in "".join(result.data.values())
        assert "Warning" not in "".join(output.get("text", "") for output in cell.outputs)
