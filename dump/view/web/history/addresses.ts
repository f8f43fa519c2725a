import { count, size } from "../format.ts";
import {
  clipTo,
  firstThatFits,
  label,
  line,
  type Context,
} from "../plot/paint.ts";
import type { Area, Chart, Point } from "../plot/plot.ts";
import type { Scale } from "../plot/viewport.ts";
import { ownerName } from "../search.ts";
import { Signal } from "../signal.ts";
import { chunkDetails } from "../state/details.ts";
import { dark, inkOn } from "../ui/theme.ts";
import type { Details } from "../ui/tooltip.ts";
import { NEVER } from "./buffers.ts";
import { colourOf, paint } from "./picture.ts";
import { FREE, Raster } from "./raster.ts";
import { TimeChart } from "./time_chart.ts";

/** More buffers than this cannot be drawn afresh in every frame. */
const BUFFERS_PER_FRAME = 60_000;
const REST_MILLISECONDS = 120;
const LEAST_REGION_PIXELS = 16;

interface Picture {
  raster: Raster;
  image: OffscreenCanvas;
  /** What it was made from, apart from the viewports. */
  style: unknown[];
}

/** Address against time, a rectangle per buffer. */
export class AddressChart extends TimeChart implements Chart {
  readonly label = "Address against time";
  readonly y = this.shared.addresses;
  #latest?: Picture;
  /** Fills in around the latest while the view moves. */
  #whole?: Picture;
  #restTimer?: ReturnType<typeof setTimeout>;
  readonly #rested = new Signal(0);
  readonly inputs = [this.shared.moment, this.shared.matches, this.#rested];

  describe([px, py]: Point, area: Area): Details | null {
    const { shown, window } = this.#exactPicture(area).raster;
    const row = Math.floor(py - area.top);
    const buffer = shown[row * window.width + Math.floor(px - area.left)];
    if (buffer <= FREE) return null;

    const { buffers, replay } = this.run;
    const details = chunkDetails(this.run.chunkOf(buffer), {
      owners: buffers.history.owners,
      regions: replay.regions,
    });
    const freed = buffers.freed[buffer];
    details.rows.push(
      ["Buffer", buffers.idOf(buffer)],
      ["Allocated", `event ${count(buffers.born[buffer])}`],
      ["Freed", freed === NEVER ? "never" : `event ${count(freed)}`],
    );
    return details;
  }

  protected byteScale(area: Area): Scale {
    return this.y.scale(area.bottom, area.top);
  }

  protected momentAt(px: number, area: Area): number {
    return Math.floor(this.timeScale(area).invert(px));
  }

  protected drawMarks(context: Context, area: Area): void {
    const latest = this.#latest;
    const isLarge = this.run.count > BUFFERS_PER_FRAME;
    context.save();
    clipTo(context, area);
    if (isLarge && this.#suits(latest, area) && this.#hasMoved(latest)) {
      if (this.#suits(this.#whole, area))
        this.#stretch(context, area, this.#whole);
      this.#stretch(context, area, latest);
      this.#refineAtRest(area);
    } else {
      const picture = this.#exactPicture(area);
      context.drawImage(picture.image, area.left, area.top);
      this.#drawNames(context, area, picture.raster);
    }
    this.#drawBoundaries(context, area);
    context.restore();
  }

  #drawNames(context: Context, area: Area, raster: Raster): void {
    const { buffers, owners } = this.run.buffers.history;
    for (const { buffer, left, right, top, bottom } of raster.roomy) {
      const name = ownerName(owners.list[buffers.owner[buffer]]);
      const bytes = size(buffers.bytes[buffer]);
      const texts = [`${name} · ${bytes}`, name, bytes];
      label(
        context,
        firstThatFits(context, texts, right - left - 8),
        [area.left + left + 4, area.top + (top + bottom) / 2],
        inkOn(colourOf(buffers.owner[buffer], this.shared)),
      );
    }
  }

  #drawBoundaries(context: Context, area: Area): void {
    const y = this.byteScale(area);
    const x = this.timeScale(area);
    const { bases, regionBorn, replay, addressExtent } = this.run;
    const end = Math.min(area.right, x(replay.end + 1));
    for (let i = 1; i < bases.length; i++) {
      const at = y(bases[i]);
      const below = y(bases[i - 1]) - at;
      const above = at - y(bases.at(i + 1) ?? addressExtent);
      // Lines between many thin regions would hide the buffers.
      if (Math.max(below, above) < LEAST_REGION_PIXELS) continue;
      const start = Math.max(area.left, x(regionBorn.at(i) ?? 0));
      if (at < area.top || at > area.bottom || start > end) continue;
      line(context, [start, at], [end, at], "ink", [2, 3]);
    }
  }

  #stretch(context: Context, area: Area, { image, raster }: Picture): void {
    const { time, addresses } = raster.window;
    const [left, right] = time.map((moment) => this.timeScale(area)(moment));
    const [bottom, top] = addresses.map((at) => this.byteScale(area)(at));
    context.drawImage(image, left, top, right - left, bottom - top);
  }

  #refineAtRest(area: Area): void {
    clearTimeout(this.#restTimer);
    this.#restTimer = setTimeout(() => {
      this.#exactPicture(area);
      this.#rested.value++;
    }, REST_MILLISECONDS);
  }

  #styleOf({ right, bottom }: Area): unknown[] {
    return [right, bottom, this.shared.matches.value, dark.value];
  }

  #suits(picture: Picture | undefined, area: Area): picture is Picture {
    const style = this.#styleOf(area);
    return !!picture?.style.every((input, i) => input === style[i]);
  }

  #hasMoved({ raster: { window } }: Picture): boolean {
    return window.time !== this.x.value || window.addresses !== this.y.value;
  }

  #exactPicture(area: Area): Picture {
    const latest = this.#latest;
    if (this.#suits(latest, area) && !this.#hasMoved(latest)) return latest;
    const window = {
      time: this.x.value,
      addresses: this.y.value,
      width: area.right - area.left,
      height: area.bottom - area.top,
    };
    const raster = new Raster(this.run, window, this.shared.matches.value);
    const image = paint(raster, this.run, this.shared);
    const picture = { raster, image, style: this.#styleOf(area) };
    if (this.x.magnification * this.y.magnification === 1)
      this.#whole = picture;
    this.#latest = picture;
    return picture;
  }
}
