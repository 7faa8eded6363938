"""An open page while its station hangs, dies and comes back, or stops letting it view."""

import signal
import subprocess

from playwright.sync_api import expect

from inspection.display.pages import live
from inspection.display.users import remove_user
from tests.inspection.display.browsers import press, tab
from tests.inspection.display.stations import PASSWORD, hand_fed, simulated_line, station_process


def test_the_page_never_freezes_on_a_pass_and_reconnects_by_itself(browser, small_recipe, tmp_path):
    config, url = simulated_line(tmp_path, small_recipe.folder, product="small", slates_per_s=2, defect_rate=0, pool=4)
    with tab(browser, url) as page:
        word = page.locator(".banner:visible .word")
        with station_process(config, url) as process:
            page.goto("/")
            page.evaluate("window.neverReloaded = true")
            expect(word).to_have_text("PASS")

            process.send_signal(signal.SIGSTOP)  # The socket stays open, as when a cable is pulled.
            expect(word).to_have_text("NO CONNECTION")
            assert "PASS" not in page.locator("body").text_content()
            process.send_signal(signal.SIGCONT)
            expect(word).to_have_text("PASS")
        expect(word).to_have_text("NO CONNECTION")

        with station_process(config, url):
            expect(word).to_have_text("PASS")
            assert page.evaluate("window.neverReloaded")


def test_beyond_loopback_a_viewer_signs_in_over_tls_and_is_put_out_when_removed(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "CHECK_SIGN_IN_EVERY_S", 0.0)
    certificate, key = tmp_path / "line.crt", tmp_path / "line.key"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    web = {"port": 0, "allowed_hosts": ["line-1.example"], "tls_certificate": certificate, "tls_key": key}
    with hand_fed(tmp_path, web=web) as line, tab(browser, line.url.replace("http", "https")) as page:
        page.goto("/history?verdict=fail")
        page.get_by_label("Name").fill("olive")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")
        expect(page.locator("#lot")).to_be_visible()
        assert page.url.endswith("/history?verdict=fail")
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]

        with line.station.sessions.begin() as session:
            remove_user(session, "test", "olive")
        page.wait_for_url("**/sign-in?*")
