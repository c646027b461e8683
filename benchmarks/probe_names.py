"""How often a company's name survives masking, by a model-labelled list of the news panel's companies."""

import re

import pandas as pd

from palm.scorers.masking import mask
from pitstore import View

# Written from general knowledge of the companies, as patterns. Masking never sees it.
NAMES = dict(
    entry.split("=")
    for entry in """
    ABBV=AbbVie;ABT=Abbott;ADBE=Adobe;AIG=American International;ALGN=Align;AMAT=Applied Materials;AMD=Advanced Micro;
    AMGN=Amgen;AVGO=Broadcom;BA=Boeing;BBY=Best Buy;BIIB=Biogen;BMY=Bristol|Squibb;BX=Blackstone;
    C=Citi|Citigroup|Citibank;
    CAT=Caterpillar;CCI=Crown Castle;CCL=Carnival;CMCSA=Comcast;CMG=Chipotle;CNC=Centene;COST=Costco;CRM=Salesforce;
    CSCO=Cisco;CSX=CSX;CVX=Chevron;DAL=Delta;DG=Dollar General;DHR=Danaher;DIS=Disney;DLTR=Dollar Tree;DVN=Devon;
    EA=Electronic Arts;EBAY=eBay;EQT=EQT;EXPE=Expedia;F=Ford;FANG=Diamondback;FCX=Freeport|McMoRan;FDX=FedEx;
    FTNT=Fortinet;GILD=Gilead;GOOG=Google|Alphabet;GOOGL=Google|Alphabet;HAL=Halliburton;HON=Honeywell;HPQ=HP|Hewlett;
    IBM=International Business Machines;INTC=Intel;IPG=Interpublic;JNJ=Johnson|J&J;JPM=JPMorgan|J.?P.? Morgan|Chase;
    KO=Coca.Cola|Coke;LLY=Lilly;LVS=Sands;MA=Mastercard;MAR=Marriott;MCHP=Microchip;MDLZ=Mondel[eē]z;MDT=Medtronic;
    META=Facebook|Meta|FB;MMM=3M;MO=Altria;MPC=Marathon;MRK=Merck;MRNA=Moderna;MS=Morgan Stanley;MSFT=Microsoft;
    NCLH=Norwegian|NCL;NEE=NextEra;NEM=Newmont;NXPI=NXP;PCG=PG&E|Pacific Gas;PEP=PepsiCo|Pepsi;PFE=Pfizer;
    PM=Philip Morris;PSX=Phillips 66;PYPL=PayPal;QRVO=Qorvo;REGN=Regeneron;SBUX=Starbucks;SLB=Schlumberger;
    SO=Southern Co|Southern Company;SYY=Sysco;TAP=Molson|Coors;TGT=(?<!price )Target;TSCO=Tractor Supply;TTWO=Take.Two;
    TXN=Texas Instruments;UAL=United Air\\w+|United Continental;UBER=Uber;UNH=UnitedHealth\\w*;UPS=United Parcel;
    VLO=Valero;VZ=Verizon;WBA=Walgreens;WFC=Wells Fargo;WMT=Walmart;WTW=Willis;WYNN=Wynn;YUM=Yum
    """.replace("\n    ", "").split(";")
)


def survival(view: View) -> pd.DataFrame:
    """By year: the headlines that name their own company or ticker, and those that still do once masked."""
    articles = view.articles()
    masked = mask(view, articles)["text"]

    def shows(texts: pd.Series) -> list[bool]:
        found = (
            re.finditer(rf"\b(?:(?i:{NAMES[ticker]}){f'|{ticker}' * (len(ticker) > 1)})\b", text)
            for ticker, text in zip(articles["ticker"], texts, strict=True)
        )
        return [any(not match[0].islower() for match in matches) for matches in found]

    rows = pd.DataFrame({"articles": 1, "named": shows(articles["text"]), "still named": shows(masked)})
    rows["changed, though not named"] = ~rows["named"] & (masked != articles["text"])
    periods = articles["available_at"].dt.strftime("%Y")
    table = rows.groupby(periods.mask(articles["available_at"] < "2019-03-01", "2019, first two months")).sum()
    return table.assign(survival=(table["still named"] / table["named"]).round(4))
